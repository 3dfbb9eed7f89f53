#include "stack/stack.h"

const char *frame_annotation(const struct frame *frame)
{
    if (frame->inlined)
        return "_[i]";
    if (frame->in_kernel)
        return "_[k]";
    return frame->kind == BINARY_JIT ? "_[j]" : "";
}

char *stack_fold(const struct stack *stack, bool annotate, char *text)
{
    for (size_t i = stack->count; i--;) {
        text = mempcpy(text, stack->frames[i]->label, stack->frames[i]->label_length);
        if (annotate)
            text = stpcpy(text, frame_annotation(stack->frames[i]));
        if (i)
            *text++ = ';';
    }
    return text;
}

size_t stack_fold_room(const struct stack *stack)
{
    size_t room = 0;

    for (size_t i = 0; i < stack->count; i++)
        room += stack->frames[i]->label_length + strlen("_[k];");
    return room;
}
