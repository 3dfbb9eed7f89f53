/* The names that Python has for its threads, from the objects of the threading module. */
#pragma once

#include "python/thread_list.h"

/* Looks for the name of a thread that has none yet, a few times at most. */
void name_new_thread(struct thread_list *threads, struct python_thread *thread);

/* Does that for every thread, and looks again at a few, since names can change. */
void refresh_thread_names(struct thread_list *threads);
