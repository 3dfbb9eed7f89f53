---@meta
-- luacheck: ignore 212 241

---@class perf.core
---@field profiles perf.core.profiles

---What adds samples up, and what writes the sums out. perf.profile and perf.flamegraph are built on it.
---@class perf.core.profiles
---@field tally fun(keeps_times: boolean?): perf.core.Tally
---@field call_tree fun(): perf.core.CallTree
---@field filter fun(focus: string[], hide: string[], hide_binary: string[], collapse: boolean?): perf.core.StackFilter
---@field label fun(text: string): string text from a recording as the name of one frame

---@class perf.core.StackFilter
local StackFilter = {}

---@param stack perf.Callchain
---@return perf.Callchain? left nil if nothing is
function StackFilter:apply(stack) end

---What to do with the suffixes _[k], _[j] and _[i]. "keep" leaves those of lines that were added as text.
---@alias perf.core.Annotations "keep"|"add"|"remove"

---Weights by group and stack.
---@class perf.core.Tally
---@operator len: integer
local Tally = {}

---@param group string "" for none
---@param stack perf.Callchain
---@param weight integer
---@param time integer?
function Tally:add(group, stack, weight, time) end

---@param line string frames joined by ";", the root first
---@param weight integer
---@param base integer? its weight in the base of a comparison
---@param time integer?
function Tally:add_line(line, weight, base, time) end

---Adds all its weights to another tally, without their times.
---@param sum perf.core.Tally
function Tally:add_to(sum) end

---A tally can have one.
---@param session perf.Session
---@param counts boolean? each sample weighs 1
---@param detail "address"|"function"|"binary"|nil
---@param filter perf.core.StackFilter?
---@return fun(group: string?, e: perf.Event?) add adds a kept sample, or else the one that is being handled
function Tally:sampler(session, counts, detail, filter) end

---Iterates over group, stack and weight. Lines that were added as text are left out.
---@return fun(): string, perf.Callchain, integer
function Tally:stacks() end

---@return integer weight of all the stacks
function Tally:total() end

---@return perf.Frame[] frames each once
function Tally:frames() end

---@param places integer[] for each of `frames()`, a number that stands for its place
---@return { group: string, place: integer, self: integer, total: integer }[]
function Tally:totals(places) end

---@param annotations perf.core.Annotations
---@return { stack: string, weight: integer }[] rows in byte order
function Tally:rows(annotations) end

---Writes those rows as folded lines.
---@param annotations perf.core.Annotations
---@param out file*
function Tally:write(annotations, out) end

---@class perf.core.FlameBox
---@field label string? nil for the root
---@field depth integer
---@field start integer the weight to its left
---@field weight integer
---@field base integer

---The root and then the widest boxes, or none if the graph is empty.
---@class perf.core.FlameBoxes
---@field [integer] perf.core.FlameBox
---@field omitted integer how many were wide enough, but past the limit

---@param annotations perf.core.Annotations
---@param narrowest number a fraction of the root
---@param limit integer
---@param compares boolean
---@return perf.core.FlameBoxes present
---@return perf.core.FlameBoxes gone the stacks with a call that only the base makes, as wide as they were there
function Tally:boxes(annotations, narrowest, limit, compares) end

---A frame that was added as text has only its label.
---@class perf.core.FlamePlace
---@field label string
---@field binary string?
---@field file string?
---@field line integer? 0 if unknown
---@field python boolean?

---Writes the members "stacks" and "moments" of a JSON object: see engine/export/profile_json.h.
---@param annotations perf.core.Annotations
---@param out file*
---@param compares boolean
---@return perf.core.FlamePlace[] places what the stacks' numbers stand for
function Tally:write_flame(annotations, out, compares) end

---@param out file*
---@param event string
---@param unit string
---@param started_ns integer? since the epoch
---@param duration_ns integer?
---@param threads { comm: string, pid: string?, tid: string? }[] each group is an index here
function Tally:write_pprof(out, event, unit, started_ns, duration_ns, threads) end

---Stacks as paths in a tree. Nodes and frames are numbered from 0.
---@class perf.core.CallTree
local CallTree = {}

---@param session perf.Session
---@param filter perf.core.StackFilter?
---@param e perf.Event? the sample that is being handled if not given
---@return integer? node -1 for an empty stack, and nil if the filter leaves the sample out
function CallTree:add(session, filter, e) end

---@return (perf.Frame|false)[] frames false is the root of truncated stacks
function CallTree:frames() end

---Writes "[frame,parent],...", where a root's parent is null.
---@param out file*
function CallTree:write_nodes(out) end
