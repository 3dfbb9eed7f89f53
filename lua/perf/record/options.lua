-- The command line of `perfscript record`. Its flags mean what they do in `perf record`.
local failure = require "perf.runtime.failure"

local options = {}

---@type perf.OptionGroup[]
options.groups = {
  {
    title = "What to record",
    options = {
      { "-s --script", argument = "SCRIPT", help = "record what this script declares, then run it" },
      { "--eval", argument = "CODE", help = "the same for this Lua, with `perf` loaded" },
      { "-e --event", argument = "EVENTS", many = true, help = "record these instead; cycles if there is no script" },
      { "-p --pid", argument = "PIDS", help = "running processes" },
      { "-a --all-cpus", help = "the whole machine" },
      { "-C --cpu", argument = "LIST", help = "only these CPUs, such as 0,2-3" },
      { "-i --no-inherit", help = "leave out threads and children that start later" },
      { "-F --freq", argument = "HZ", help = "samples a second, or max; 4000 if not given" },
      { "-c --count", argument = "PERIOD", type = "integer", help = "one sample in so many events" },
      { "-g", help = "call stacks, by frame pointers" },
      { "--call-graph", argument = "METHOD", help = "call stacks, by unwind[,BYTES], fp[,FRAMES] or dwarf[,BYTES]" },
      { "--switch-events", help = "context switches" },
      { "-d --data", help = "data addresses" },
      { "--phys-data", help = "physical data addresses" },
      { "-k --clockid", argument = "CLOCK", help = "the timestamps' clock; monotonic if not given" },
      { "-I --interval-print", argument = "MS", type = "integer", help = "how often counters are read" },
      { "-m --mmap-pages", argument = "SIZE", help = "each CPU's buffer, in pages or as 512K or 16M" },
      { "--open-jobs", argument = "N", type = "integer", help = "open the events on this many threads" },
    },
  },
  {
    title = "Output",
    options = {
      { "-o --output", argument = "DATA", help = "the recording: perf.data, or none with --live; - is a pipe" },
      { "--report", argument = "FILE", help = "write the script's result here" },
      { "--format", argument = "FORMAT", help = "text, json, csv, html or one of the script's" },
      { "--fail-if", argument = "EXPR", many = true, help = "exit 1 if this Lua test of the report is true" },
      { "--diff", argument = "BASE", many = true, help = "compare with this earlier recording or JSON result" },
      { "--arg", argument = "WORD", help = "pass a word to the script" },
      { "--live", help = "handle events as they come, and keep the report on the terminal" },
      { "--print-perf-command", help = "only print the perf commands that record the same" },
      { "-q --quiet", help = "no summary" },
      { "-h --help", help = "show this, with the script's options if -s is given" },
    },
  },
}

---Where a script has an option with one of these flags, the flag is the script's.
---@type perf.Option[]
options.yielding = {
  { "-t --tid", argument = "TIDS", help = "running threads" },
  { "-u --uid", argument = "USER", help = "this user's running processes" },
  { "-G --cgroup", argument = "NAMES", help = "what runs in these cgroups: one for all events, or one for each" },
  { "--filter", argument = "EXPR", many = true, help = "record the tracepoints of the last -e only if this holds" },
  { "-D --delay", argument = "MS", type = "integer", minimum = 0, help = "wait so long before recording" },
  { "--duration", argument = "TIME", help = "stop after so many seconds, or a time such as 500ms or 2m" },
  { "--max-size", argument = "SIZE", help = "stop when the file has reached a size such as 100M" },
  { "-z", key = "compress", help = "compress the file with zstd" },
  { "--compression-level", argument = "N", type = "integer", help = "the same, at a level from 1 to 22" },
  { "-b --branch-any", help = "the latest branches, with each sample" },
  { "-j --branch-filter", argument = "KINDS", help = "the same, for kinds such as any_call,u" },
  { "-W --weight", help = "the weights of samples, such as latencies" },
  { "--all-user", help = "sample only in user space" },
  { "--all-kernel", help = "sample only in the kernel" },
  { "--user-callchains", help = "leave the kernel's frames out of stacks" },
  { "--kernel-callchains", help = "leave the program's frames out of stacks" },
  { "--exact", help = "with -p or -a: time every hold of the GIL with uprobes; takes root, and slows the program" },
  { "-N --no-buildid-cache", help = "do not save the sampled binaries in the build-id cache" },
  { "--standalone", help = "put them into the recording, so that any machine can read it with names" },
  -- These ask for what is done in any case.
  { "-R --raw-samples", hidden = true },
  { "-T --timestamp", hidden = true },
  { "-P --period", hidden = true },
  { "--sample-cpu", hidden = true },
  { "--sample-identifier", hidden = true },
  { "--buildid-mmap", hidden = true },
  { "--no-bpf-event", hidden = true },
}

-- perf record's flags that have no counterpart here.
local UNSUPPORTED = [[ -r --realtime -v --verbose --stat -n --no-samples -B --no-buildid -S --snapshot --exclude-perf
  --no-buffering --strict-freq --group --data-page-size --code-page-size --namespaces --all-cgroups --transaction
  --per-thread --intr-regs --user-regs --running-time --aux-sample --proc-map-timeout --buildid-all --aio --affinity
  --mmap-flush --timestamp-boundary --timestamp-filename --switch-output --switch-output-event --switch-max-files
  --dry-run --synth --tail-synthesize --overwrite --kcore --num-thread-synthesize --pfm-events --control --threads
  --off-cpu --latency --setup-filter ]]

---Ends the run if this is a flag of perf record that is not supported.
---@param flag string
function options.refuse_unsupported(flag)
  if not UNSUPPORTED:find(" " .. flag:gsub("%p", "%%%0") .. "%s") then return end
  failure.usage(("perf record's %s is not supported%s"):format(flag, flag == "--off-cpu" and ": use -s offcpu" or ""))
end

---perf's -z has a value only if it is attached. Gives the word as our options have it.
---@param word string
---@return string
function options.respell(word)
  return word == "--compression-level" and "-z" or (word:gsub("^%-z(%d+)$", "--compression-level=%1"))
end

return options
