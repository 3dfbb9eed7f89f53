-- The command line inside perf: `--dlarg SCRIPT --dlarg ARG...`, and what perf's own words imply.
local abi = require "perf.format.abi"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"
local options = require "perf.cli.options"

local PERFS_OWN = {
  options = {
    { "-i --input", argument = "FILE" }, { "--dlarg", argument = "WORD" }, { "--dlfilter", argument = "FILE" },
    { "-f --force" }, { "--itrace" },
  },
}

-- With these perf leaves out samples that a session would not.
local ONLY_PERF_SELECTS = { ["--addr-range"] = true, ["--graph-function"] = true }

---@class perf.PerfsWords
---@field shared string[] those that say how to read, as our own command line has them
---@field input? string
---@field may_print boolean perf may have something to print even if it is shown no sample
---@field selects boolean it chooses among the samples in a way of its own

---@return perf.PerfsWords
local function perfs_words()
  local file <close> = assert(io.open("/proc/self/cmdline", "rb"))
  local words, said = {}, { shared = {}, may_print = false, selects = false }
  for word in file:read "a":gmatch "([^\0]*)\0" do words[#words + 1] = word end

  local groups = { options.selection, options.symbols, PERFS_OWN, { options = require("perf.cli.text").options } }
  local is_shared, is_known = options.by_flag { options.selection, options.symbols }, options.by_flag(groups)
  for _, flag, value in options.scan(groups, words) do
    if flag == "-i" or flag == "--input" then
      said.input = value
    elseif is_shared[flag] then
      lists.append(said.shared, { flag, value })
    elseif flag then
      said.may_print = said.may_print or not is_known[flag] or flag:find "^%-%-show%-.*%-events$" ~= nil
      said.selects = said.selects or ONLY_PERF_SELECTS[flag] or false
    end
  end
  return said
end

---Whether the recording may hold samples that only perf can decode. One that was a pipe says so too late.
local function may_need_perf(path)
  local opened, result = pcall(require("perf.runtime.session").open, path)
  local session <close> = opened and result or nil
  return not session or session.header.pipe or session.header.features[abi.FEATURE.AUXTRACE] ~= nil
end

---@param words string[] the --dlarg values
---@param plugin { become_filter: function, leave_selection_to_perf: function, catch_interrupts: function } see plugin.c
---@return integer? status
return function(words, plugin)
  if not words[1] then failure.usage "name the script: --dlfilter dlfilter-lua.so --dlarg SCRIPT [--dlarg ARG]..." end
  local said = perfs_words()
  local shared = said.shared
  if words[1] ~= "--eval" then table.insert(shared, "-s") end
  return require "perf.cli.script"(lists.append(shared, words), function(job)
    local status = core.system.stat(job.inputs[1])
    if job.inputs[2] or job.inputs[1] == "-" or status and status.type == "other" then
      failure.raise "inside perf a script needs one recording, in a file; for a pipe, run it with perfscript"
    end
    -- If perf has nothing to add or take away, the script reads alone, and is over before perf begins.
    job.session.guided = said.may_print or said.selects or may_need_perf(job.inputs[1])
    if said.selects then
      plugin.leave_selection_to_perf()
      job.session.switch_on, job.session.switch_off = nil, nil -- perf has taken those events out
    end
    if not job.session.guided then plugin.catch_interrupts() end
    function job.filtering()
      local session = require("perf").context().session
      if session and session:counts().samples > 0 then
        failure.raise "inside perf, call perf.filter before the first sample: as the script loads, or in \"begin\""
      end
      job.session.guided = true
      return plugin.become_filter(session)
    end
  end, said.input)
end
