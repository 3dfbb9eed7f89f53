#include "text/decimal.h"

#include <langinfo.h>
#include <math.h>

enum {
    MOST_DECIMALS = 9,
    MANTISSA_BITS = 53,
};

/* Its digits, with the most decimals, still fit in 64 bits. */
#define LARGEST 1e10

#ifdef __SIZEOF_INT128__
/* value * factor, worked out exactly and rounded half to even, as printf rounds. */
static uint64_t scale_exactly(double value, uint64_t factor)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(value, &exponent) * (UINT64_C(1) << MANTISSA_BITS));
    int shift = MIN(MANTISSA_BITS - exponent, 127);
    unsigned __int128 product = (unsigned __int128)mantissa * factor;
    unsigned __int128 half = (unsigned __int128)1 << (shift - 1), rest = product & (2 * half - 1);
    uint64_t whole = (uint64_t)(product >> shift);

    return whole + (rest > half || (rest == half && whole % 2));
}

char *decimal_before(char *end, double value, int decimals)
{
    uint64_t factor = 1;

    if (decimals < 0 || decimals > MOST_DECIMALS || !(fabs(value) < LARGEST) ||
        *nl_langinfo(RADIXCHAR) != '.')
        return NULL;
    for (int i = 0; i < decimals; i++)
        factor *= 10;

    uint64_t scaled = scale_exactly(fabs(value), factor);

    for (int i = 0; i < decimals; i++, scaled /= 10)
        *--end = (char)('0' + scaled % 10);
    if (decimals)
        *--end = '.';
    return digits_before(end, scaled, 10);
}
#else
char *decimal_before(char *end G_GNUC_UNUSED, double value G_GNUC_UNUSED,
                     int decimals G_GNUC_UNUSED)
{
    return NULL;
}
#endif
