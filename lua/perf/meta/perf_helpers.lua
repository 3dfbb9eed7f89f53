---@meta
-- The globals that every script has, which perf's Python scripts import. docs/porting.md describes them.
-- luacheck: ignore

NSECS_PER_SEC = 1000000000
FUTEX_WAIT, FUTEX_WAKE = 0, 1
FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 128, 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)

---Stands for the event that is being handled.
---@type perf.Event
perf_script_context = nil

---The names of the bits that are set in a field, as its print format has them.
---@type fun(event_name: string, field: string, value: integer): string
flag_str = nil

---The name of a field's value, as its print format has it.
---@type fun(event_name: string, field: string, value: integer): string
symbol_str = nil

---@type fun(common_flags: integer): string
trace_flag_str = nil

---@type fun(state: integer): string
taskState = nil

---A table in which reading a missing key makes another such table.
---@type fun(): table
autodict = nil

---@type fun(cpu: integer, secs: integer, nsecs: integer, pid: integer, comm: string, callchain: table): table
EventHeaders = nil

---@type fun(total: number, count: number): number
avg = nil

---@type fun(secs: integer, nsecs: integer): integer
nsecs = nil

---@type fun(nsecs: integer): integer
nsecs_secs = nil

---@type fun(nsecs: integer): integer
nsecs_nsecs = nil

---@type fun(nsecs: integer): string
nsecs_str = nil

---Keeps `{ min, max, mean, count }` under a key.
---@type fun(stats: table, key: any, value: number)
add_stats = nil

---@type fun()
clear_term = nil

---@type fun(number: integer): string
syscall_name = nil

---The name of an error, such as "ENOENT".
---@type fun(number: integer): string
strerror = nil

---@type fun(context: perf.Event): integer
common_pc = nil

---@type fun(context: perf.Event): integer
common_flags = nil

---@type fun(context: perf.Event): integer
common_lock_depth = nil

---The file and the line of a sample.
---@type fun(context: perf.Event): string?, integer
perf_sample_srcline = nil

---The same, and the text of that line.
---@type fun(context: perf.Event): string?, integer, string?
perf_sample_srccode = nil
