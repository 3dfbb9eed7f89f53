---@meta

---@class perf.core
---@field command perf.core.command

---The command that the recorder runs.
---@class perf.core.command
---@field spawn_held fun(words: string[], variables: table, keep_off_stdout: boolean): perf.core.Child, integer

---A process that waits before its exec.
---@class perf.core.Child
---@field release fun(self) returns once the exec has succeeded, and raises an error if it has failed
---@field wait fun(self, ms: integer): integer?, string? its exit status, or a signal's number and description
---@field terminate fun(self)
---@field dismiss fun(self) ends one that was never released
