---@meta

---@class perf.core
---@field python perf.core.python

---Reads CPython processes from outside. See engine/python/watcher.h.
---@class perf.core.python
---@field watcher fun(watching: "gil"|"holders"|"stacks"|"threads"): perf.core.PythonWatcher
---@field may_open_events fun(): boolean whether this process may call perf_event_open at all
---@field layout fun(pid: integer): table<string, integer>?, string? the offsets that a process is read with
---@field events perf.core.PythonEvent[] those that a watcher writes
---@field max_frames integer
---@field shim_folder string where the shim is installed
---@field shim_file string
---@field shim_variable string the name of the one that leads a shim to the watcher

---@class perf.core.PythonEvent
---@field name string
---@field numbers string[] its fields of 64 bits
---@field text? string its last field, a string
---@field has_stack boolean
---@field tracepoint_id integer
---@field sample_id integer

---@class perf.core.PythonWatcher: userdata
---@field listen fun(self: perf.core.PythonWatcher): string?, string? the value for `shim_variable`, or an error
---@field start fun(self: perf.core.PythonWatcher, plan: perf.core.WatchPlan)
---@field close fun(self: perf.core.PythonWatcher)

---@class perf.core.WatchPlan
---@field pids integer[]
---@field are_named boolean
---@field has_descendants boolean
---@field has_everyone boolean?
---@field describes_tasks boolean
---@field frequency integer
---@field clock integer
---@field first_id integer
