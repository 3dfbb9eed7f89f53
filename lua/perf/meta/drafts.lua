---@meta

---@class perf.core
---@field drafts perf.core.drafts

---@alias perf.DraftKind "replaces"|"keeps old"|"is new"

---Files that take their name only when they are whole. perf.runtime.output wraps them.
---@class perf.core.drafts
---@field begin fun(path: string, kind: perf.DraftKind, mode: integer): perf.Draft?, string?

---@class perf.Draft
---@field open fun(self: perf.Draft): file*?, string?
---@field is_stream fun(self: perf.Draft): boolean
---@field temporary_path fun(self: perf.Draft): string?, string?
---@field install fun(self: perf.Draft, suffix: string): true?, string?
---@field close fun(self: perf.Draft)
