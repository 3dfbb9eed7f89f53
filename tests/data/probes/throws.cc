// Of ten calls of check(), the five with an odd number throw.
#include <stdexcept>
#include <string>

#define KEEP __attribute__((noinline, used))

volatile long sink;

namespace shop {

KEEP int check(int n)
{
    std::string reason(40, 'x');
    if (n % 2)
        throw std::runtime_error(reason);
    return n + reason.size();
}

KEEP long price(int cents) { return sink = cents; }
KEEP long price(double rate, const char *item) { return sink = rate + item[0]; }
KEEP long forward(int cents) { return price(cents + 1); }

} // namespace shop

int main()
{
    int caught = 0;
    for (int i = 0; i < 10; i++) {
        try {
            sink = shop::check(i);
        } catch (const std::exception &) {
            caught++;
        }
    }
    shop::price(0.5, "tea");
    shop::forward(98);
    return caught != 5;
}
