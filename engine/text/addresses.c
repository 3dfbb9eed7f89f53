#include "text/addresses.h"

#include <arpa/inet.h>

#include "text/put.h"

enum {
    MAC_SIZE = 6,
    IPV4_SIZE = 4,
    IPV6_SIZE = 16,
    UUID_SIZE = 16,
    FLOW_MASK = 0x0fffffff,
};

static void put_mac(GString *out, const char *extension, const uint8_t *mac)
{
    uint8_t ordered[MAC_SIZE];

    for (size_t i = 0; i < MAC_SIZE; i++)
        ordered[i] = mac[extension[1] == 'R' ? MAC_SIZE - 1 - i : i];
    put_hex_bytes(out, ordered, MAC_SIZE, *extension == 'm' ? "" : extension[1] == 'F' ? "-" : ":");
}

static void put_ipv4(GString *out, const char *extension, const uint8_t *ip, bool swap)
{
    bool little_endian = swap == (G_BYTE_ORDER == G_BIG_ENDIAN);
    bool reversed = strchr(extension, 'l') || (strchr(extension, 'h') && little_endian);

    for (size_t i = 0; i < IPV4_SIZE; i++) {
        if (i)
            put_char(out, '.');
        put_digits(out, ip[reversed ? IPV4_SIZE - 1 - i : i], 10, *extension == 'i' ? 3 : 0, '0');
    }
}

static void put_ipv6(GString *out, const char *extension, const uint8_t *ip)
{
    char compressed[INET6_ADDRSTRLEN];

    if (*extension == 'I' && strchr(extension, 'c')) {
        put(out, inet_ntop(AF_INET6, ip, compressed, sizeof(compressed)));
        return;
    }
    for (size_t i = 0; i < IPV6_SIZE; i += 2) {
        if (i && *extension == 'I')
            put_char(out, ':');
        put_hex_bytes(out, ip + i, 2, "");
    }
}

static void put_socket_address(GString *out, const char *extension, struct bytes bytes, bool swap)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size, swap);
    unsigned family = cursor_u16(&cursor);
    const uint8_t *port = cursor_take(&cursor, 2), *ipv4 = cursor_take(&cursor, IPV4_SIZE);
    const uint8_t *ipv6 = cursor_take(&cursor, IPV6_SIZE);
    uint32_t scope = cursor_u32(&cursor);
    bool is_ipv6 = family == AF_INET6 && ipv6, has_suffix = strpbrk(extension, "pfs");

    if (family == AF_INET && ipv4) {
        put_ipv4(out, extension, ipv4, swap);
    } else if (is_ipv6) {
        put(out, has_suffix ? "[" : "");
        put_ipv6(out, extension, ipv6);
        put(out, has_suffix ? "]" : "");
    } else {
        return;
    }
    if (strchr(extension, 'p')) {
        put_char(out, ':');
        put_unsigned(out, port[0] << 8 | port[1], 0);
    }
    if (is_ipv6 &&
        strchr(extension, 'f')) { /* its flow information is where IPv4 has the address */
        put_char(out, '/');
        put_unsigned(out, GUINT32_FROM_BE(load32(ipv4, false)) & FLOW_MASK, 0);
    }
    if (is_ipv6 && strchr(extension, 's')) {
        put_char(out, '%');
        put_unsigned(out, scope, 0);
    }
}

static void put_uuid(GString *out, char style, const uint8_t *uuid)
{
    static const uint8_t little_endian[] = {3, 2, 1, 0, 5, 4, 7, 6};
    size_t start = out->len;

    for (size_t i = 0; i < UUID_SIZE; i++) {
        bool swapped = g_ascii_tolower(style) == 'l' && i < sizeof(little_endian);

        if (i >= 4 && i <= 10 && i % 2 == 0)
            put_char(out, '-');
        put_hex_bytes(out, &uuid[swapped ? little_endian[i] : i], 1, "");
    }
    if (g_ascii_isupper(style))
        put_upper_case(out, start);
}

static bool bit_is_set(struct bytes longs, size_t bit, const struct tracing *tracing)
{
    bool big_endian = tracing->swap == (G_BYTE_ORDER == G_LITTLE_ENDIAN);
    size_t byte = bit / 8 ^ (big_endian ? tracing->long_size - 1 : 0);

    return byte < longs.size && longs.data[byte] >> bit % 8 & 1;
}

void put_bitmask(GString *out, struct bytes longs, size_t count, const struct tracing *tracing)
{
    unsigned digit = 0;

    for (size_t bit = MIN(count, 8 * longs.size); bit--;) {
        digit = digit << 1 | bit_is_set(longs, bit, tracing);
        if (bit % 4 == 0) {
            put_hex(out, digit, 0);
            digit = 0;
        }
        if (bit && bit % 32 == 0)
            put_char(out, ',');
    }
}

/* Such as 0,3-5. */
static void put_bit_list(GString *out, struct bytes longs, size_t count,
                         const struct tracing *tracing)
{
    size_t start = out->len;

    for (size_t bit = 0; bit < count; bit++) {
        size_t first = bit;

        if (!bit_is_set(longs, bit, tracing))
            continue;
        while (bit + 1 < count && bit_is_set(longs, bit + 1, tracing))
            bit++;
        g_string_append_printf(out, "%s%zu", out->len > start ? "," : "", first);
        if (bit > first)
            g_string_append_printf(out, "-%zu", bit);
    }
}

static const char *dump_separator(char style)
{
    return style == 'C' ? ":" : style == 'D' ? "-" : style == 'N' ? "" : " ";
}

bool put_pointed_bytes(GString *out, const char *extension, size_t count, struct bytes bytes,
                       const struct tracing *tracing)
{
    bool swap = tracing->swap;

    switch (*extension) {
    case 'M':
    case 'm':
        if (bytes.size >= MAC_SIZE)
            put_mac(out, extension, bytes.data);
        return true;
    case 'I':
    case 'i':
        if (extension[1] == '4' && bytes.size >= IPV4_SIZE)
            put_ipv4(out, extension, bytes.data, swap);
        else if (extension[1] == '6' && bytes.size >= IPV6_SIZE)
            put_ipv6(out, extension, bytes.data);
        else if (extension[1] == 'S')
            put_socket_address(out, extension, bytes, swap);
        return true;
    case 'U':
        if (bytes.size >= UUID_SIZE)
            put_uuid(out, extension[1], bytes.data);
        return true;
    case 'b':
        (extension[1] == 'l' ? put_bit_list : put_bitmask)(out, bytes, count, tracing);
        return true;
    case 'a':
        if (bytes.size == 4 || bytes.size == 8) {
            put(out, "0x");
            put_digits(out, load_sized(bytes.data, bytes.size, swap), 16, 2 * bytes.size, '0');
        }
        return true;
    case 'h':
        put_hex_bytes(out, bytes.data, MIN(count, bytes.size), dump_separator(extension[1]));
        return true;
    default:
        return false;
    }
}
