/* The `f` of a record that is not a sample: a plain table that is strict about its keys. */
#include "bind/handle.h"

static const struct kind {
    const char *name;
    const char *const *keys;
} kinds[RECORD_KIND_END] = {
#define KIND(name, ...)             \
    {                               \
        name, (const char *const[]) \
        {                           \
            __VA_ARGS__, NULL       \
        }                           \
    }
#define MMAP                                                                                \
    KIND("mmap", "pid", "tid", "start", "size", "offset", "path", "prot", "flags", "major", \
         "minor", "inode", "generation", "build_id")
#define SWITCH KIND("switch", "out", "preempted", "other_pid", "other_tid")
    [RECORD_SAMPLE] = KIND("sample", NULL),
    [RECORD_MMAP] = MMAP,
    [RECORD_MMAP2] = MMAP,
    [RECORD_SWITCH] = SWITCH,
    [RECORD_SWITCH_CPU_WIDE] = SWITCH,
    [RECORD_COMM] = KIND("comm", "pid", "tid", "comm", "exec"),
    [RECORD_FORK] = KIND("fork", "pid", "tid", "ppid", "ptid"),
    [RECORD_EXIT] = KIND("exit", "pid", "tid", "ppid", "ptid"),
    [RECORD_LOST] = KIND("lost", "count", "id"),
    [RECORD_LOST_SAMPLES] = KIND("lost_samples", "count"),
    [RECORD_THROTTLE] = KIND("throttle", "time", "id", "stream_id"),
    [RECORD_UNTHROTTLE] = KIND("unthrottle", "time", "id", "stream_id"),
    [RECORD_READ] = KIND("read", "pid", "tid", "values"),
    [RECORD_NAMESPACES] = KIND("namespaces", "pid", "tid", "links"),
    [RECORD_CGROUP] = KIND("cgroup", "id", "path"),
    [RECORD_KSYMBOL] = KIND("ksymbol", "address", "size", "type", "flags", "name"),
    [RECORD_BPF_EVENT] = KIND("bpf", "type", "flags", "id", "tag"),
    [RECORD_TEXT_POKE] = KIND("text_poke", "address", "old_bytes", "new_bytes"),
    [RECORD_AUX] = KIND("aux", "offset", "size", "flags"),
    [RECORD_ITRACE_START] = KIND("itrace_start", "pid", "tid"),
    [RECORD_STAT] = KIND("stat", "id", "cpu", "thread", "value", "enabled", "running"),
    [RECORD_STAT_ROUND] = KIND("stat_round", "time", "final"),
};

const char *record_kind_name(unsigned kind)
{
    return kind < RECORD_KIND_END ? kinds[kind].name : NULL;
}

static int missing_key(lua_State *L)
{
    const struct kind *kind = lua_touserdata(L, lua_upvalueindex(1));
    const char *key = luaL_tolstring(L, 2, NULL);

    if (!lua_isinteger(L, 2) && !g_strv_contains(kind->keys, key))
        return host_no_such_key(L, lua_pushfstring(L, "a %s record", kind->name), key, kind->keys);
    return 0;
}

static void make_strict(lua_State *L, const struct kind *kind)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, kind) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushlightuserdata(L, (void *)kind);
        lua_pushcclosure(L, missing_key, 1);
        lua_setfield(L, -2, "__index");
        lua_pushcfunction(L, describe_pairs);
        lua_setfield(L, -2, "__tostring");
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, kind);
    }
    lua_setmetatable(L, -2);
}

#define SET(part, member) host_set_integer(L, #member, (lua_Integer)(part).member)

void push_counters(lua_State *L, const struct counters *counters)
{
    lua_createtable(L, (int)counters->count, 2);
    if (counters->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        SET(*counters, time_enabled);
    if (counters->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        SET(*counters, time_running);
    for (uint32_t i = 0; i < counters->count; i++) {
        struct counter counter = counters_at(counters, i);

        lua_createtable(L, 0, 3);
        SET(counter, value);
        if (counters->format & PERF_FORMAT_ID)
            SET(counter, id);
        if (counters->format & PERF_FORMAT_LOST)
            SET(counter, lost);
        lua_rawseti(L, -2, i + 1);
    }
}

static void set_mmap(lua_State *L, const struct record *record, const struct mmap_record *mmap)
{
    SET(*mmap, pid);
    SET(*mmap, tid);
    SET(*mmap, start);
    SET(*mmap, size);
    SET(*mmap, offset);
    SET(*mmap, prot);
    host_set_string(L, "path", mmap->path);
    host_set_build_id(L, "build_id", &mmap->build_id);
    if (record->kind == RECORD_MMAP2)
        SET(*mmap, flags);
    if (mmap->inode) {
        SET(*mmap, major);
        SET(*mmap, minor);
        SET(*mmap, inode);
        SET(*mmap, generation);
    }
}

static void set_namespaces(lua_State *L, struct words links)
{
    static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};

    lua_newtable(L);
    for (size_t i = 0; i < MIN(links.count / 2, G_N_ELEMENTS(names)); i++) {
        lua_createtable(L, 0, 2);
        host_set_integer(L, "device", (lua_Integer)words_at(links, 2 * i));
        host_set_integer(L, "inode", (lua_Integer)words_at(links, 2 * i + 1));
        lua_setfield(L, -2, names[i]);
    }
    lua_setfield(L, -2, "links");
}

/* The record has its thread's position in the header's list. -1 stands for any CPU or thread. */
static void set_stat(lua_State *L, const struct header *header, const struct sideband *sideband)
{
    uint32_t thread = sideband->stat.thread;

    host_set_integer(L, "cpu", (int32_t)sideband->stat.cpu);
    if (thread < header->stat_threads->len)
        host_set_integer(L, "thread",
                         g_array_index(header->stat_threads, struct stat_thread, thread).tid);
    SET(sideband->stat, id);
    SET(sideband->stat, value);
    SET(sideband->stat, enabled);
    SET(sideband->stat, running);
}

static void set_members(lua_State *L, const struct header *header, const struct record *record,
                        const struct sideband *parts)
{
    switch (record->kind) {
    case RECORD_SWITCH_CPU_WIDE:
        SET(parts->context_switch, other_pid);
        SET(parts->context_switch, other_tid);
        /* fall through */
    case RECORD_SWITCH:
        host_set_boolean(L, "out", parts->context_switch.out);
        host_set_boolean(L, "preempted", parts->context_switch.preempted);
        break;
    case RECORD_MMAP:
    case RECORD_MMAP2:
        set_mmap(L, record, &parts->mmap);
        break;
    case RECORD_COMM:
        SET(parts->comm, pid);
        SET(parts->comm, tid);
        host_set_string(L, "comm", parts->comm.comm);
        host_set_boolean(L, "exec", parts->comm.exec);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        SET(parts->task, pid);
        SET(parts->task, tid);
        SET(parts->task, ppid);
        SET(parts->task, ptid);
        break;
    case RECORD_LOST:
        SET(parts->lost, id);
        /* fall through */
    case RECORD_LOST_SAMPLES:
        SET(parts->lost, count);
        break;
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
        SET(parts->throttle, time);
        SET(parts->throttle, id);
        SET(parts->throttle, stream_id);
        break;
    case RECORD_READ:
        SET(parts->read, pid);
        SET(parts->read, tid);
        push_counters(L, &parts->read.counters);
        lua_setfield(L, -2, "values");
        break;
    case RECORD_NAMESPACES:
        SET(parts->namespaces, pid);
        SET(parts->namespaces, tid);
        set_namespaces(L, parts->namespaces.links);
        break;
    case RECORD_CGROUP:
        SET(parts->cgroup, id);
        host_set_string(L, "path", parts->cgroup.path);
        break;
    case RECORD_KSYMBOL:
        SET(parts->ksymbol, address);
        SET(parts->ksymbol, size);
        SET(parts->ksymbol, type);
        SET(parts->ksymbol, flags);
        host_set_string(L, "name", parts->ksymbol.name);
        break;
    case RECORD_BPF_EVENT:
        SET(parts->bpf, type);
        SET(parts->bpf, flags);
        SET(parts->bpf, id);
        host_set_bytes(L, "tag", parts->bpf.tag);
        break;
    case RECORD_TEXT_POKE:
        SET(parts->text_poke, address);
        host_set_bytes(L, "old_bytes", parts->text_poke.old_bytes);
        host_set_bytes(L, "new_bytes", parts->text_poke.new_bytes);
        break;
    case RECORD_AUX:
        SET(parts->aux, offset);
        SET(parts->aux, size);
        SET(parts->aux, flags);
        break;
    case RECORD_ITRACE_START:
        SET(parts->itrace_start, pid);
        SET(parts->itrace_start, tid);
        break;
    case RECORD_STAT:
        set_stat(L, header, parts);
        break;
    case RECORD_STAT_ROUND:
        SET(parts->stat_round, time);
        host_set_boolean(L, "final", parts->stat_round.final);
        break;
    default:
        break;
    }
}

void push_sideband(lua_State *L, const struct header *header, const struct record *record)
{
    struct sideband parts;

    sideband_parse(record, &parts);
    lua_createtable(L, 0, 4);
    set_members(L, header, record, &parts);
    make_strict(L, &kinds[record->kind]);
}
