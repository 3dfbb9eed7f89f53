// An exception passes through qsort(), which is C and ends in a tail call.
#include <cstdio>
#include <cstdlib>

static int refuse(const void *, const void *) { throw 1; }

int main()
{
    int numbers[] = {2, 1};
    try {
        qsort(numbers, 2, sizeof(int), refuse);
    } catch (int) {
        puts("caught");
    }
}
