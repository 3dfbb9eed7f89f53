local streams = require "streams"
local support = require "support"

local LIST = 'perf.on("sample", function(e) print(e.time, e.tid, e.ip, e.period) end)'
local SCHED = support.data "recordings/system-sched.data"

local function list(path, ...)
  return support.run("-s", support.script(LIST), path, ...)
end

local function unfinished(path)
  local bytes = support.read(path)
  local start, size = ("<I8I8"):unpack(bytes, 41)
  return streams.save(bytes:sub(1, 48), ("\0"):rep(8), bytes:sub(57, start + size))
end

describe("a file that is not a recording", function()
  for cause, content in pairs {
    ["is empty"] = "",
    ["not a perf.data recording"] = "swapper 0 [000] 1.000000: cycles:\n",
    ["its compression is damaged"] = "\x1f\x8b\x08" .. ("\0"):rep(20),
    ["is compressed with bzip2"] = "BZh91AY&SY" .. ("\0"):rep(20),
    ["is text, not a perf.data recording: if `perf script` printed it"] = "# ========\n# captured on\n",
    ["is JSON"] = '\xef\xbb\xbf\n{ "format_version": 1 }',
    ["is text in UTF-16"] = "\xff\xfe{\0}\0",
    ["is a tar archive"] = ("c257c255"):pack("perf.data", "ustar"),
    ["cut within its header"] = "PERFILE2h\0\0\0\0\0\0\0\0",
    ["header size at offset 8"] = "PERFILE2" .. ("\255"):rep(200),
    ["attr size at offset 16"] = ("<c8I8I8c80"):pack("PERFILE2", 104, 1 << 60, ""),
    ["list of events at offset 104"] = ("<c8I8I8I8I8c64"):pack("PERFILE2", 104, 144, 104, 1 << 60, ""),
  } do
    it("gets one line: " .. cause, function()
      local result = list(streams.save(content))
      assert.equal(1, result.status)
      assert.equal(1, #support.lines(result.stderr))
      assert.matches(cause, result.stderr, 1, true)
    end)
  end

  it("is named when it is missing, or a directory", function()
    assert.equal("perfscript: nothing.data: No such file or directory\n", list("nothing.data").stderr)
    assert.matches("is a directory", list(support.scratch()).stderr)
  end)
end)

describe("a damaged recording", function()
  for _, name in ipairs { "spin-mixed", "spin-compressed2", "spin-pipe", "spin-pipe-compressed", "spin-overwrite" } do
    it("gives a subset of the events of " .. name .. " wherever it is cut", function()
      math.randomseed(2)
      local path = support.data("recordings/" .. name .. ".data")
      local bytes, whole, most = support.read(path), {}, 0
      for _, line in ipairs(support.lines(list(path).stdout)) do whole[line] = true end
      for step = 1, 12 do
        local result = list(streams.save(bytes:sub(1, #bytes * step // 12 - math.random(200))))
        local lines = support.lines(result.stdout)
        for _, line in ipairs(lines) do assert.is_true(whole[line], line) end
        assert.is_true(#lines >= most)
        assert.is_true(result.status == 0 or result.status == 1 and most == 0, result.stderr)
        most = #lines
      end
      assert.is_true(most > 0 or name == "spin-pipe-compressed")
    end)
  end

  it("gives every event of a killed recorder, and says so", function()
    local result = list(unfinished(SCHED))
    assert.equal(0, result.status)
    assert.equal(list(SCHED).stdout, result.stdout)
    assert.matches("not finished", result.stderr)
    assert.matches("without fields.*%-%-formats", result.stderr)
  end)

  it("takes the formats that it lost from --formats", function()
    local code = 'perf.on("sched:sched_switch", function(e, f) print(f) end)'
    assert.equal(support.lua(code, SCHED), support.lua(code, "--formats", SCHED, unfinished(SCHED)))
  end)

  it("takes them from tracefs when it is from this boot", function()
    support.need(pending, "tracepoints")
    local folder = support.scratch()
    support.must("perf record -q -N -e sched:sched_process_exit -o perf.data true", folder)
    assert.equal("true\n", support.lua('perf.on("sched:sched_process_exit", function(e, f) print(f.comm) end)',
      unfinished(folder .. "/perf.data")))
  end)

  it("names the offset of a record of impossible size, after the events before it", function()
    local head, records = streams.split { { "cpu-clock", time = 1 }, { "cpu-clock", time = 2 } }
    local file = streams.as_file(head, records[1] .. ("<I4I2I2"):pack(9, 0, 4) .. records[2])
    local result = list(streams.save(file))
    assert.same({ 1, "1\t1\t0\t1\n" }, { result.status, result.stdout })
    assert.matches("offset " .. #file - #records[2] - 8 .. " has an impossible size", result.stderr)
  end)

  it("skips a sample whose callchain is longer than it is", function()
    local head, records = streams.split { { "cpu-clock", callchain = { 1 } }, { "cpu-clock", callchain = { 2 } } }
    local bad = records[1]:sub(1, -25) .. ("<I8"):pack(1 << 61) .. records[1]:sub(-16)
    local result = list(streams.save(table.concat(head), bad, records[2]))
    assert.equal(1, #support.lines(result.stdout))
    assert.matches("1 records were skipped.* offset " .. #table.concat(head), result.stderr)
  end)

  it("ignores the recorder's messages at the end of a pipe", function()
    local path = support.data "recordings/spin-pipe.data"
    local result = list(streams.save(support.read(path), ("[ perf record: Woken up 1 times ]\n"):rep(2000)))
    assert.equal(list(path).stdout, result.stdout)
    assert.matches("text follows the last event", result.stderr)
  end)

  it("is an error, not a signal, when it shrinks while it is read", function()
    local head, records = streams.split { { "cpu-clock" } }
    local path = streams.save(table.concat(head), (records[1]:rep(1000) .. streams.ROUND):rep(400))
    local result = support.run("--eval", ([[local cut
      perf.on("sample", function() cut = cut or io.open(%q, "w"):close() end)]]):format(path), path)
    assert.equal(1, result.status)
    assert.matches("shrank", result.stderr)
  end)

  it("always has its lost events reported", function()
    local result = list(streams.write { { "cpu-clock" }, { "lost", fields = { count = 3 } } })
    assert.matches("3 events were lost while recording %(75%% of all%)", result.stderr)
  end)
end)
