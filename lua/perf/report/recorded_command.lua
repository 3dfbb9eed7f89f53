-- Says what a recording is of, from the command line of perf or perfscript that its header holds.

-- The recorders' options that take the next word. A number after any other is taken for its value too.
local TAKES_VALUE = {}
for flag in ([[
  -c -C -D -e -F -G -j -k -m -o -p -r -s -t -u --arg --call-graph --cgroup --clockid --cpu --diff --event --fail-if
  --filter --format --freq --output --pid --report --script --tid --uid --branch-filter --control --affinity --synth
  --pfm-events --addr-filter --app --symfs --size-limit
]]):gmatch "%S+" do TAKES_VALUE[flag] = true end

local ATTACHING = { ["-p"] = true, ["--pid"] = true, ["-t"] = true, ["--tid"] = true }

---A script's options are not known here. One has a value if, after that, options go on until a "--".
---@param words string[]
---@param at integer
---@return boolean
local function is_script_option_with_value(words, at)
  if words[1]:find "perf$" or not words[at]:find "^%-%-" or (words[at + 1] or "-"):find "^%-" then return false end
  return (words[at + 2] or ""):find "^%-" ~= nil and (table.concat(words, "\0", at + 1) .. "\0"):find "\0%-%-\0" ~= nil
end

---@param words string[]
---@return string? command
---@return string? ids of the processes or threads that were attached to
---@return boolean? is_machine
local function parse(words)
  local at, ids, is_machine = 1, nil, nil
  while words[at] and words[at] ~= "record" do at = at + 1 end
  at = at + 1
  while words[at] and words[at]:find "^%-" and words[at] ~= "--" do
    local word, following = words[at], words[at + 1] or ""
    local flag, value = word:match "^(%-%-[^=]+)=(.*)"
    if not flag then flag, value = word:match "^(%-[pt])(%d.*)" end
    flag = flag or word:gsub("^%-[agq]+(%a)$", "-%1")
    local takes_value = TAKES_VALUE[flag] or following:find "^%d+$" or is_script_option_with_value(words, at)
    if not value and takes_value then value, at = following, at + 1 end
    ids = ATTACHING[flag] and value or ids
    is_machine = is_machine or word == "--all-cpus" or word:find "^%-[gq]*a" ~= nil
    at = at + 1
  end
  if words[at] == "--" then at = at + 1 end
  return words[at] and table.concat(words, " ", at), ids, is_machine
end

---@param session perf.Session
---@return string?
---@return boolean? is_attached to chosen processes or threads
return function(session)
  local command, ids, is_machine = parse(session.header.command_line or {})
  if ids then
    local thread = session:thread(math.tointeger(tonumber(ids:match "^%d+" or "")) or -1)
    return thread and ("%s (%s)"):format(thread.comm, ids) or "process " .. ids, true
  end
  if is_machine then return command and "the whole machine during " .. command or "the whole machine" end
  return command
end
