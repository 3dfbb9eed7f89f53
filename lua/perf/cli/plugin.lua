-- The command line inside perf: `--dlarg SCRIPT --dlarg ARG...`, and what perf's own words imply.
local abi = require "perf.format.abi"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local options = require "perf.cli.options"

-- perf's options that leave out no sample.
local NEUTRAL = {
  options = {
    { "-i --input", argument = "FILE" }, { "--dlarg", argument = "WORD" }, { "--dlfilter", argument = "FILE" },
    { "-f --force" }, { "--itrace" },
  },
}

---The words of perf's command line that say what it reads and how, as our own command line has them.
---@return string[] shared
---@return string? input
---@return boolean are_all_known
local function perfs_words()
  local file <close> = assert(io.open("/proc/self/cmdline", "rb"))
  local words, shared, input = {}, {}, nil
  for word in file:read "a":gmatch "([^\0]*)\0" do words[#words + 1] = word end

  local groups = { options.selection, options.symbols }
  local is_shared, is_neutral, are_all_known = options.by_flag(groups), options.by_flag { NEUTRAL }, true
  for _, flag, value in options.scan({ NEUTRAL, table.unpack(groups) }, words) do
    if flag == "-i" or flag == "--input" then
      input = value
    elseif is_shared[flag] then
      table.move({ flag, value }, 1, 2, #shared + 1, shared)
    elseif flag and not is_neutral[flag] or flag == "-f" and value then -- others may follow in the same word
      are_all_known = false
    end
  end
  return shared, input, are_all_known
end

---Whether the recording may hold samples that only perf can decode. One that was a pipe says so too late.
local function may_need_perf(path)
  local opened, result = pcall(require("perf.runtime.session").open, path)
  local session <close> = opened and result or nil
  return not session or session.header.pipe or session.header.features[abi.FEATURE.AUXTRACE] ~= nil
end

---@param words string[] the --dlarg values
---@param plugin { become_filter: function, select_itself: function, catch_interrupts: function } see plugin.c
---@return integer? status
return function(words, plugin)
  if not words[1] then failure.usage "name the script: --dlfilter dlfilter-lua.so --dlarg SCRIPT [--dlarg ARG]..." end
  local shared, input, are_all_known = perfs_words()
  if are_all_known then plugin.select_itself() end
  if words[1] ~= "--eval" then table.insert(shared, "-s") end
  return require "perf.cli.script"(table.move(words, 1, #words, #shared + 1, shared), function(job)
    local status = core.system.stat(job.inputs[1])
    if job.inputs[2] or job.inputs[1] == "-" or status and status.type == "other" then
      failure.raise "inside perf a script needs one recording, in a file; for a pipe, run it with perfscript"
    end
    -- If perf has nothing to add or take away, the script reads alone, and is over before perf begins.
    job.session.guided = not are_all_known or may_need_perf(job.inputs[1])
    if not job.session.guided then plugin.catch_interrupts() end
    function job.filtering()
      if require("perf").context().session and not job.session.guided then return nil end
      job.session.guided = true
      return plugin.become_filter()
    end
  end, input)
end
