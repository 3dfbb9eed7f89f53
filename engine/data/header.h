/*
 * What a recording says about itself: its events, and the features of the machine and the run.
 * A file has them in sections and a pipe in records; both end up here.
 */
#pragma once

#include "data/attachments.h"
#include "data/record.h"

struct recorded_build_id {
    struct build_id id;
    int32_t pid;
    unsigned cpumode;
    char path[];
};

struct header {
    bool swap;
    bool is_pipe;                    /* in the format that `perf record -o -` writes */
    bool is_stream;                  /* and is not a file, so its end is not known */
    bool is_cut;                     /* the file lacks its end */
    bool is_on_disk;                 /* so its path can be opened and read again */
    uint64_t data_offset, data_size; /* 0 in a pipe */
    int64_t modified;                /* the file's mtime in seconds; 0 if there is no file */
    uint32_t owner;                  /* of the file */
    char *kallsyms; /* the path of the copy that `perf record --kcore` made, or NULL */
    struct attachments *attachments; /* or NULL */

    GPtrArray *types; /* of struct event_type */
    struct table types_by_id;
    GPtrArray *variants;     /* see header_add_variant() */
    struct tracing *tracing; /* or NULL */

    /* Every feature as recorded, for those that are only ever printed. NULL data: absent. */
    struct bytes features[FEATURE_BITS];

    /* NULL or 0 when not recorded. */
    char *hostname, *os_release, *version, *arch, *cpu_description, *cpu_id;
    char **command_line;
    uint32_t cpus_available, cpus_online;
    uint64_t total_memory_kb;
    uint64_t first_sample_time, last_sample_time;
    struct {
        bool known;
        uint32_t id;
        uint64_t wall_ns, clock_ns; /* the same moment on both clocks */
    } clock;

    GHashTable *build_ids;    /* path to struct recorded_build_id */
    GHashTable *listed_files; /* see simpleperf_file(); or NULL */
    GArray *stat_threads;     /* of struct stat_thread: the THREAD_MAP record */
    uint64_t stat_aggregation;
    struct table guests; /* event id to struct guest, where perf inject merged a guest's events */
    bool has_hardware_trace;
    GPtrArray *warnings;
};

struct stat_thread {
    int32_t tid;
    char comm[17];
};

struct guest {
    int32_t machine_pid, vcpu;
};

struct header *header_new(bool swap);
void header_free(struct header *header);

/* Takes the type over. */
void header_add_type(struct header *header, struct event_type *type);

/* A type that is `original` to scripts, but whose samples are read as those of `layout`. */
struct event_type *header_add_variant(struct header *header, const struct event_type *original,
                                      const struct event_type *layout);

/* Copies the section. One that makes no sense is ignored. */
void header_add_feature(struct header *header, uint64_t feature, struct bytes section);

unsigned header_count_unknown_features(const struct header *header);

/* From a BUILD_ID record, of which the feature section consists too. */
void header_add_build_id(struct header *header, uint16_t misc, struct cursor body);

/* Takes the formats over, unless there are some already. */
void header_set_tracing(struct header *header, struct tracing *tracing);

/* Names the first event with this config that has no name yet, as the oldest files do. */
void header_name_config(struct header *header, struct cursor *entry);

/* Learns what a record that the recorder wrote has to tell. */
void header_apply(struct header *header, const struct record *record);

/* The ELF machine (EM_X86_64 and so on) that recorded, or EM_NONE when that is not known. */
unsigned header_machine(const struct header *header);

/* A string of a feature section: a length, then padded text. "" if it is malformed. */
const char *feature_string(struct cursor *cursor);
