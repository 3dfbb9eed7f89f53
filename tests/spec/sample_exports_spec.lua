local json = require "dkjson"
local support = require "support"
local library = require "library"

local SCHED, SPIN = support.data "recordings/system-sched.data", support.data "recordings/spin-pipe.data"
local SYMFS = support.data "recordings/symfs"

local ODD = {
  formats = {
    ["sqlite_x:y"] = { "long sample_id", "long Order", "long order", "void * at", "long list[2]", "char text[32]" },
  },
  { "sqlite_x:y", time = math.maxinteger, comm = "');\"\n\xff", ip = 0xffffffff81000001, fields = {
    sample_id = math.mininteger, Order = (1 << 53) + 1, order = 2, at = -16, list = { 1, -1 },
    text = "'; DROP TABLE samples",
  } },
}

local STACKS = {
  { "cycles", period = 5, callchain = { "leaf", "main" } }, { "cycles", period = 2, callchain = { "other", "main" } },
  { "cycles", period = 6, callchain = { "leaf", "main" } }, { "page-faults", ip = "main", addr = 4096 },
}

-- What perf itself says of each sample: "comm tid nanoseconds period".
local function perf_samples(recording)
  support.need(pending, "perf")
  local samples = {}
  local text = support.must { "perf", "script", "-f", "--ns", "-F", "comm,tid,time,period", "-i", recording }.stdout
  for comm, tid, seconds, fraction, period in text:gmatch " *([^\n]-) +(%-?%d+) +(%d+)%.(%d+): +(%d+)" do
    samples[#samples + 1] = ("%s %d %d %d"):format(comm, tid, seconds .. fraction, period)
  end
  assert.is_true(#samples > 1000)
  return samples
end

describe("export-sqlite", function()
  local function export(...)
    support.need(pending, "sqlite3")
    local path = support.scratch() .. "/out.db"
    support.output("-s", "export-sqlite", "-o", path, ...)
    return function(sql) return support.lines(support.must { "sqlite3", "-separator", " ", path, sql }.stdout) end
  end

  it("has the samples that perf prints, in a sound database", function()
    local query = export(SCHED)
    assert.same(perf_samples(SCHED), query "SELECT comm, tid, time_ns, period FROM samples_view ORDER BY id")
    assert.same({ "ok", "1" }, query "PRAGMA integrity_check; PRAGMA foreign_key_check; PRAGMA user_version")
  end)

  it("has the tracepoint fields that perf prints", function()
    support.need(pending, "perf")
    local expected = {}
    local text = support.must { "perf", "script", "-f", "-i", SCHED }.stdout
    for comm, pid in text:gmatch "next_comm=(.-) next_pid=(%d+)" do
      expected[#expected + 1] = comm .. " " .. pid
    end
    assert.same(expected, export(SCHED) "SELECT next_comm, next_pid FROM sched__sched_switch ORDER BY sample_id")
  end)

  it("shares the callers of call paths, and sums them up in views", function()
    local query = export(library.recording(STACKS))
    assert.same({ "main;leaf 11", "main;other 2", "main 1" }, query [[
      SELECT stack, sum(period) FROM samples JOIN stacks_view USING (call_path_id) GROUP BY 1 ORDER BY 2 DESC]])
    assert.same({ "3", "3" }, query "SELECT count(*) FROM call_paths; SELECT count(*) FROM symbols")
    assert.same({ "cycles leaf 2 11" }, query "SELECT event, symbol, samples, period FROM functions_view LIMIT 1")
    assert.same({ "cycles 1 3 13" }, query "SELECT event, tid, samples, period FROM threads_view LIMIT 1")
    assert.same({ "4 4096 1" }, query "SELECT sample_id, addr, phys_addr IS NULL FROM memory_accesses")
  end)

  it("keeps 64 bits, and takes any name and text", function()
    local query = export(library.recording(ODD))
    assert.same({ "9223372036854775807 0xffffffff81000001 27293B220AEFBFBD" },
      query "SELECT time_ns, ip, hex(comm) FROM samples_view")
    assert.same({ "1 -9223372036854775808 9007199254740993 2 -16 [1,-1] '; DROP TABLE samples" },
      query("SELECT * FROM " .. query "SELECT fields_table FROM events"[1]))
  end)

  it("replaces a database only with a whole one", function()
    local folder = support.scratch()
    local path = support.write(folder .. "/out.db", "earlier")
    assert.equal(1, support.run("-s", "export-sqlite", "-o", path, folder .. "/missing.data").status)
    assert.equal("earlier", support.read(path))
    support.output("-s", "export-sqlite", "-o", path, SCHED)
    assert.matches("^SQLite format 3", support.read(path))
    assert.equal("out.db\n", support.must("ls -A", folder).stdout)
  end)

  it("writes to the file that any name leads to", function()
    for _, name in ipairs { "link/../x.db", ":memory:", "file:x.db?mode=memory" } do
      local folder = support.scratch()
      support.must("mkdir -p a/b; ln -s a/b link", folder)
      support.must({ support.perfscript, "-s", "export-sqlite", library.recording { { "cpu-clock" } }, "-o", name },
        folder)
      assert.matches("^SQLite format 3", support.read(folder .. "/" .. name))
      assert.equal(1, #support.lines(support.must("find . -type f", folder).stdout))
    end
  end)

  it("refuses a second recording", function()
    local path = support.scratch() .. "/out.db"
    assert.matches("one recording", support.run("-s", "export-sqlite", "-o", path, SCHED, SPIN).stderr)
    assert.is_false(support.exists(path))
  end)

  it("asks for a file", function()
    local result = support.run("-s", "export-sqlite", SCHED)
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("%-o FILE", result.stderr)
  end)
end)

describe("perf.sqlite", function()
  it("raises errors, and survives use after closing", function()
    assert.same({ "UNIQUE", "takes 1 values", "syntax error", "string expected", "one statement", "closed", "closed",
      "unable to open" },
      support.lines(support.lua([[
        local sqlite = require "perf.sqlite"
        local function fails(text, ...) print((select(2, pcall(...)):match(text))) end
        local database = sqlite.open(arg[1] .. "/x.db")
        local insert = sqlite.create_table(database, 'a"b', { "x UNIQUE" })
        insert(1)
        fails("UNIQUE", insert, 1)
        fails("takes 1 values", insert, 1, 2)
        fails("syntax error", database.execute, database, "nonsense")
        fails("string expected", insert, {})
        fails("one statement", database.prepare, database, "SELECT 1; SELECT 2")
        database:prepare "SELECT 1; -- and a comment"
        database:close()
        fails("closed", insert, 2)
        fails("closed", database.prepare, database, "SELECT 1")
        fails("unable to open", sqlite.open, arg[1] .. "/no/x.db")
      ]], library.recording {}, "--", support.scratch())))
  end)
end)

describe("export-jsonl", function()
  local function export(...)
    local samples = support.lines(support.output("-s", "export-jsonl", ...))
    for i, line in ipairs(samples) do
      assert.truthy(utf8.len(line))
      samples[i] = assert(json.decode(line))
    end
    return samples
  end

  it("has the samples that perf prints", function()
    local samples = export(SCHED)
    for i, one in ipairs(samples) do samples[i] = ("%s %d %d %d"):format(one.comm, one.tid, one.time_ns, one.period) end
    assert.same(perf_samples(SCHED), samples)
  end)

  it("has the samples of perf data convert", function()
    support.need(pending, "perf")
    local recording, path = support.data "recordings/system-modules.data", support.scratch() .. "/perf.json"
    if support.sh { "perf", "data", "convert", "-f", "-i", recording, "--to-json", path }.status ~= 0 then
      pending "needs a perf that converts to JSON"
    end
    local theirs, ours = json.decode(support.read(path)).samples, export(recording)
    assert.equal(#theirs, #ours)
    for i, sample in ipairs(theirs) do
      assert.same({ sample.timestamp, sample.tid, sample.comm, sample.callchain[1].ip },
        { ours[i].time_ns, ours[i].tid, ours[i].comm, ours[i].ip })
    end
  end)

  it("has stacks leaf first, and of one frame where none was recorded", function()
    local samples = export(library.recording(STACKS))
    assert.same({ "other", "main" }, { samples[2].stack[1].symbol, samples[2].stack[2].symbol })
    assert.same({ 1, "main", "0x1000" }, { #samples[4].stack, samples[4].stack[1].symbol, samples[4].addr })
  end)

  it("keeps megabytes of lines whole and in order, over several recordings", function()
    local devices = support.data "recordings/system-devices.data"
    local text = support.output("-s", "export-jsonl", devices, devices)
    local half, last, count = text:sub(1, #text // 2), 0, 0
    assert.is_true(#half > 1 << 20 and half:rep(2) == text)
    for time in half:gmatch '{"event":"[^"]+","time_ns":(%d+)[^\n]*}\n' do
      assert(tonumber(time) >= last)
      last, count = tonumber(time), count + 1
    end
    assert.equal(5427, count) -- from MANIFEST.tsv
  end)

  it("says in one line that the disk is full", function()
    local result = support.run("-s", "export-jsonl", "-o", "/dev/full", SCHED)
    assert.equal(1, result.status)
    assert.equal("perfscript: cannot write the output: No space left on device\n", result.stderr)
  end)

  it("gives source lines when asked", function()
    local files = {}
    for _, sample in ipairs(export("--symfs", SYMFS, "--lines", SPIN)) do files[sample.stack[1].file or ""] = true end
    assert.is_true(files["/opt/demo/spin.c"])
  end)

  it("keeps 64 bits, and takes any text", function()
    local sample = export(library.recording(ODD))[1]
    assert.same({ math.maxinteger, "');\"\n\u{fffd}" }, { sample.time_ns, sample.comm })
    assert.same({ sample_id = math.mininteger, Order = (1 << 53) + 1, order = 2, at = "0xfffffffffffffff0",
      list = { 1, -1 }, text = "'; DROP TABLE samples" }, sample.fields)
  end)
end)
