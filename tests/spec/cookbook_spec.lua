-- The recipes of docs/cookbook.md and docs/scripts.md, on tests/data/probes/shop.c, whose source gives the answers.
local json = require "dkjson"
local streams = require "streams"
local support = require "support"

local ANSWERS = {
  ["What can be recorded, and with which fields?"] = "sys_enter_read\n.*size_t count.*parse\n.*text:string, length:s32",
  ["Which system calls does it make?"] = "\nwrite +10\n",
  ["Which files does it open?"] = "^app\tstock.txt\napp\tmissing.txt\n$",
  ["Which programs does it start?"] = "^%d+\t./app\n%d+\t/bin/true\n$",
  ["How many bytes does it write to each descriptor?"] = "\napp +%d+ +1,000\n$",
  ["How large are its reads?"] = "256 B – 512 B +3 ",
  ["How long does a system call take?"] = "count 1, min [%d.]+ m?s",
  ["How long does a function take?"] = "count 10, .* max [%d.]+ m?s",
  ["For which arguments does a function fail?"] = "─\n# +3\n$",
  ["Who calls a function?"] = "main;load;parse +9\n[^\n]*main;load_slowly;parse +1\n",
  ["Which functions use the CPU?"] = "\nspin +%d+\n",
  ["Where does it touch new memory?"] = "\ntouch_pages +30%d\n",
  ["Where does it go to sleep?"] = "main;load_slowly;parse;[^\n]* 1\n",
  ["How does its activity change over time?"] = "count in each 0.1 s",
  latency = "\nparse +10 ",
  leaks = "main;forget;[%w_]*malloc +5,000 +5\n",
  files = "\nstock.txt +write +10 +1,000 ",
  info = "sched:sched_switch .* prev_comm:string .*\ntimechart ",
}

local folder

local function run(command)
  require "uprobes"(pending)
  support.need(pending, "cc")
  if not folder then
    folder = support.scratch()
    support.must({ "cc", "-g", "-O1", "-pthread", support.data "probes/shop.c", "-o", "app" }, folder)
  end
  return support.must(("PATH=%s:$PATH; %s"):format(support.quote(support.build), command), folder)
end

local function recorded(words)
  local report = json.decode(run("perfscript record -q --format json " .. words).stdout)
  assert.same({}, report.warnings)
  return report
end

local function rows_with(rows, column, pattern)
  local found = {}
  for _, row in ipairs(rows) do found[#found + 1] = tostring(row[column]):find(pattern) and row or nil end
  return found
end

describe("the cookbook", function()
  local recipes = {}
  local pages = support.read "docs/cookbook.md" .. support.read "docs/scripts.md"
  for title, command in pages:gmatch "\n## ([^\n]*)\n\n```sh\n(.-\n)```" do
    recipes[title] = command
  end

  it("has these recipes, each of at most three lines", function()
    for title in pairs(ANSWERS) do assert.is_string(recipes[title], title) end
    for title, command in pairs(recipes) do assert.is_true(ANSWERS[title] and #support.lines(command) <= 3, title) end
  end)

  for title, answer in pairs(ANSWERS) do
    it("answers: " .. title, function() assert.matches(answer, run(recipes[title]).stdout) end)
  end
end)

describe("latency", function()
  it("finds the slow call, and times every call of a deep recursion", function()
    local report = recorded "-s latency --function ./app:parse --function './app:desc*' --top 200 ./app"
    assert.equal(10, rows_with(report.latency, "function", "parse")[1].count)
    assert.equal(100, rows_with(report.latency, "function", "descend")[1].count)
    assert.is_true(rows_with(report.slowest, "stack", "main;load_slowly;parse$")[1].duration_us >= 300000)
    assert.equal(1, #rows_with(report.slowest, "stack", "main" .. (";descend"):rep(20) .. "$"))
    assert.same(report.latency, json.decode(run("perfscript -s latency --format json").stdout).latency)
  end)
end)

describe("leaks", function()
  it("has what was not freed, through realloc, threads and the functions that align", function()
    local leaks = recorded("-s leaks ./app").leaks
    local function left_by(stack)
      local rows = rows_with(leaks, "stack", stack)
      return { #rows, rows[1] and rows[1].bytes, rows[1] and rows[1].blocks }
    end
    assert.same({ 1, 5000, 5 }, left_by "forget;.*malloc")
    assert.same({ 1, 300, 1 }, left_by "forget;.*calloc")
    assert.same({ 1, 200000, 1 }, left_by ";grow;")
    assert.same({ 0 }, left_by ";tidy;")
    assert.same({ 1, 2100, 2 }, left_by ";align;[%w_]*posix_memalign$")
    local aligned = 0
    for _, row in ipairs(rows_with(leaks, "stack", ";align;")) do aligned = aligned + row.bytes end
    assert.equal(2100 + 640 + 30000 + 400000, aligned)
  end)
end)

describe("files", function()
  it("follows a long name through a shell's redirections and children", function()
    local name = ("long"):rep(40)
    local report = recorded(([[-s files sh -c 'exec 3>%s; (echo one >&3); /bin/echo three >&3; cat nothing; true']])
      :format(name))
    local written = rows_with(report.transfers, "file", name)[1]
    assert.same({ name, "write", 2, 10 }, { written.file, written.operation, written.calls, written.bytes })
    assert.equal("ENOENT", rows_with(report.opens, "file", "^nothing$")[1].result)
  end)

  it("names what a command inherits, and what a running process has open", function()
    local inherited = recorded "-s files sh -c '/bin/echo four >&3; true' 3>inherited".transfers
    assert.equal(5, rows_with(inherited, "file", "^/.*/inherited$")[1].bytes)
    local attached = json.decode(run([[sh -c 'echo >ready; while sleep 0.02; do echo one; done' >older & p=$!
      until [ -e ready ]; do sleep 0.02; done
      perfscript record -q --format json -s files -p $p -- sh -c 'n=$(wc -l <older)
        until [ $(wc -l <older) -gt $((n + 2)) ]; do sleep 0.02; done'; kill $p]]).stdout).transfers
    local older = rows_with(attached, "file", "^/.*/older$")[1]
    assert.equal(4 * older.calls, older.bytes)
  end)

  local function files_of(calls)
    local events = {}
    for _, call in ipairs(calls) do
      local name, fields, result = table.unpack(call)
      table.insert(events, { result and "syscalls:sys_enter_" .. name or name, fields = fields })
      events[#events + 1] = result and { "syscalls:sys_exit_" .. name, fields = { ret = result } }
    end
    local files = {}
    for _, row in ipairs(support.report("files", streams.write(events)).transfers) do files[row.file] = row.bytes end
    return files
  end

  local function open(name, flags, fd, folder_fd)
    return { "openat", { dfd = folder_fd or -100, flags = flags, __filename_val = name }, fd }
  end

  it("lists a copy within the kernel with both files", function()
    assert.same({ ["from → to"] = 7 }, files_of {
      open("from", 0, 3), open("to", 0, 4),
      { "copy_file_range", { fd_in = 3, fd_out = 4 }, 1 }, { "splice", { fd_in = 3, fd_out = 4 }, 2 },
      { "sendfile64", { in_fd = 3, out_fd = 4 }, 4 },
    })
  end)

  it("forgets a name when its descriptor is closed, also by exec", function()
    local O_CLOEXEC = 0x80000
    assert.same({ ["[descriptor 3 of next]"] = 1, ["[descriptor 4 of next]"] = 2, ["data/kept"] = 4 }, files_of {
      open("data", 0, 3), open("secret", O_CLOEXEC, 4), open("kept", 0, 5, 3), { "close", { fd = 3 }, 0 },
      { "comm", { comm = "next", exec = true } },
      { "read", { fd = 3 }, 1 }, { "read", { fd = 4 }, 2 }, { "read", { fd = 5 }, 4 },
    })
  end)
end)

describe("info", function()
  it("counts each event, and names its fields and the scripts that apply", function()
    local report = support.report("info", streams.write {
      hostname = "till", { "raw_syscalls:sys_enter", fields = { id = 0 } }, { "raw_syscalls:sys_enter" },
      { "raw_syscalls:sys_exit", fields = { id = 0, ret = 1 } },
    })
    assert.equal("till", rows_with(report.recording, "fact", "host")[1].value)
    assert.same({ "raw_syscalls:sys_enter", 2, "id" },
      { report.events[1].event, report.events[1].samples, report.events[1].fields })
    assert.equal(1, #rows_with(report.scripts, "script", "^syscall%-counts$"))
    assert.equal(0, #rows_with(report.scripts, "script", "^timechart$"))
  end)
end)
