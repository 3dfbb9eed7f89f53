local streams = require "streams"
local support = require "support"

local SCHED = support.data "recordings/system-sched.data"
local PIPE = support.data "recordings/spin-pipe.data"
local RESULT = support.root .. "/tests/fuzz/seeds/merge/timechart"

-- Every way in which a result gets written.
local WRITERS = {
  SCHED, "-s export-trace " .. SCHED, "-s timechart --format svg " .. SCHED, "merge --format html " .. RESULT,
}
for _, format in ipairs { "text", "json", "csv", "html" } do
  table.insert(WRITERS, ("-s wakeup-latency --format %s %s"):format(format, SCHED))
end
for _, name in ipairs { "export-jsonl", "export-sqlite", "export-pprof", "export-gecko", "flamegraph" } do
  table.insert(WRITERS, ("-s %s %s"):format(name, PIPE))
end

local HOG = [[local t = {} perf.on("sample", function() for i = 1, 1e9 do t[i] = ("x"):rep(1e6) end end)]]

local function in_folder(command, folder)
  return support.sh(("PATH=%s:$PATH; %s"):format(support.quote(support.build), command), folder or support.scratch())
end

describe("the output", function()
  it("takes its format from its name", function()
    local folder = support.scratch()
    assert.equal(0, in_folder("perfscript -s wakeup-latency -o out.json " .. SCHED, folder).status)
    assert.equal(1, require("dkjson").decode(support.read(folder .. "/out.json")).format_version)
  end)

  it("never replaces an input, or any recording", function()
    local path = streams.save(support.read(PIPE))
    assert.equal(2, support.run("-o", path, path).status)
    assert.equal(2, support.run("-s", "count-by-comm", "-o", path, SCHED).status)
    assert.equal(support.read(PIPE), support.read(path))
    local folder = support.scratch()
    support.must({ "cp", "-r", support.data "recordings/spin-threads-dir.data", "d" }, folder)
    assert.equal(2, in_folder("perfscript d -o d/data.0", folder).status)
  end)

  it("never replaces any other file that the run reads, by whatever name", function()
    local folder = support.scratch()
    support.must(("cp %s read; ln read hard; ln -s read soft; touch script"):format(RESULT), folder)
    for _, command in ipairs {
      "merge read -o hard", "merge read -o soft", "merge soft -o read", "merge - -o read <read",
      "-s script -o script",
      PIPE .. " --kallsyms read -o soft", PIPE .. " -s hotspots -k read -o read", PIPE .. " -c a,file://read -o read",
      PIPE .. " -s mem-phys-addr --iomem read -o hard",
    } do
      assert.matches("is an input", in_folder("perfscript " .. command, folder).stderr, nil, nil, command)
    end
    assert.equal(support.read(RESULT), support.read(folder .. "/read"))
  end)

  local function leaves_old_output(command, message)
    local folder = support.scratch()
    support.write(folder .. "/out", "old")
    local result = in_folder(command .. " -o out", folder)
    assert.equal(1, result.status, command)
    assert.matches(message, result.stderr)
    assert.equal("out\nold", support.must("ls -A; cat out", folder).stdout)
  end

  it("stays as it was when the script fails", function()
    leaves_old_output([[perfscript --eval 'print "new" perf.on("end", function() error "boom" end)' ]] .. SCHED, "boom")
  end)

  it("stays as it was after Ctrl-C, with the partial result beside it", function()
    local folder = support.scratch()
    support.write(folder .. "/out", "old")
    local result = in_folder([[perfscript --eval 'perf.on("sample", function()
      print "one" ]] .. support.signal "INT" .. [[ end)' -o out ]] .. SCHED, folder)
    assert.same({ 1, "oldone\n" }, { result.status, support.must("cat out out.partial", folder).stdout })
  end)

  it("stays as it was when a signal comes while a pipe is silent", function()
    for _, words in ipairs { "", "-s export-jsonl", "-s export-sqlite", "-s hotspots --format csv" } do
      local folder = support.scratch()
      support.write(folder .. "/out", "old")
      local result = in_folder(("mkfifo in; perfscript %s in -o out & exec 3>in; cat %s >&3; kill $!; wait $!"):format(
        words, PIPE), folder)
      assert.matches("interrupted: out is unchanged", result.stderr)
      assert.equal("in\nout\nout.partial\nold", support.must("ls -A; cat out", folder).stdout)
    end
  end)

  it("stays as it was when a signal comes during a merge", function()
    local folder = support.scratch()
    support.write(folder .. "/out", "old")
    local result = in_folder("mkfifo in; perfscript merge in -o out & exec 3>in; kill $!; exec 3>&-; wait $!", folder)
    assert.same({ 1, "perfscript: interrupted\n" }, { result.status, result.stderr })
    assert.equal("in\nout\nold", support.must("ls -A; cat out", folder).stdout)
  end)

  it("is finished by os.exit(0), and removed by any other", function()
    local folder = support.scratch()
    assert.equal(0, in_folder([[perfscript --eval 'print "new" os.exit(0) print "late"' -o out]], folder).status)
    assert.equal(3, in_folder([[perfscript --eval 'print "newer" os.exit(3)' -o out]], folder).status)
    assert.equal("out\nnew\n", support.must("ls -A; cat out", folder).stdout)
  end)

  it("stays as it was when there is no room", function()
    for _, words in ipairs(WRITERS) do
      leaves_old_output("ulimit -f 1; perfscript " .. words, "cannot write [^\n]*\n$")
    end
    leaves_old_output([[ulimit -f 4; perfscript --eval 'perf.on("sample", print)' ]] .. SCHED, "too large\n$")
    leaves_old_output([[ulimit -f 4; perfscript --eval 'io.write(("x"):rep(99999))']], "cannot write out: .*disk full")
  end)

  it("stays as it was when Lua runs out of memory", function()
    support.need(pending, "no sanitizer")
    leaves_old_output(("ulimit -v 800000; perfscript --eval '%s' %s"):format(HOG, SCHED), "not enough memory")
    leaves_old_output("ulimit -v 400000; perfscript merge /dev/zero", "not enough memory\n$")
  end)

  it("stays as it was in a batch that runs out of room or of memory", function()
    support.need(pending, "no sanitizer")
    local folder, batch = support.scratch(), "perfscript report --rebuild -o site -s ./task.lua " .. SCHED
    support.must({ "cp", support.root .. "/scripts/wakeup-latency.lua", "task.lua" }, folder)
    assert.equal(0, in_folder(batch, folder).status)
    local before = support.must("cat site/*/task.json", folder).stdout
    assert.matches("cannot write site/", in_folder("ulimit -f 1; " .. batch, folder).stderr)
    assert.equal(before, support.must("cat site/*/task.json; find site -name '.*'", folder).stdout)

    support.write(folder .. "/task.lua", 'local perf = require "perf" ' .. HOG)
    local result = in_folder("ulimit -v 800000; " .. batch, folder)
    assert.equal(1, result.status)
    assert.matches("not enough memory", result.stderr)
    assert.equal(before, support.must("cat site/*/task.json; find site -name '.*'", folder).stdout)

    support.write(folder .. "/task.lua", "")
    assert.equal("index.html\nindex.json\n", in_folder(batch .. " >/dev/null && ls site/*/", folder).stdout)
  end)

  it("stays as it was when it is read-only", function()
    local without_privilege = support.must("id -u").stdout == "0\n" and "setpriv --bounding-set -dac_override" or ""
    leaves_old_output(("chmod a-w out; %s perfscript %s"):format(without_privilege, SCHED), "out: Permission denied")
  end)

  it("says when it cannot be written", function()
    for _, command in ipairs { "-o /no/such/folder/out", "-o /dev/full", ">/dev/full", "-s gil -h >/dev/full" } do
      local result = in_folder("perfscript " .. SCHED .. " " .. command)
      assert.equal(1, result.status, command)
      assert.equal(1, #support.lines(result.stderr), result.stderr)
    end
    for _, words in ipairs(WRITERS) do
      local result = in_folder(("perfscript %s >/dev/full"):format(words))
      assert.equal(1, result.status, words)
      assert.matches(words:find "sqlite" and "%-o FILE\n$" or "cannot write the output: [^\n]*\n$", result.stderr)
    end
    assert.matches("^perfscript: /dev/null/site: Not a directory\n$",
      in_folder("perfscript report -o /dev/null/site " .. SCHED).stderr)
    for _, command in ipairs { "merge", "report", "record" } do
      assert.matches("No space left", in_folder(("perfscript %s --help >/dev/full"):format(command)).stderr)
    end
  end)

  it("ends quietly at a closed pipe", function()
    for _, words in ipairs { "", "-s export-jsonl", "-s export-trace", "-s timechart --format svg" } do
      local result = in_folder(("trap '' PIPE; perfscript %s %s | head -c 1"):format(words, SCHED))
      assert.same({ 1, "" }, { #result.stdout, result.stderr })
    end
    -- These write less than a pipe holds, so its reader must have gone before they start.
    for _, words in ipairs { "-s wakeup-latency " .. SCHED, "merge " .. RESULT, "report -o site " .. SCHED } do
      local result = in_folder(("mkfifo p; exec 3<>p 4>p 3<&-; trap '' PIPE; exec perfscript %s >&4"):format(words))
      assert.equal("", result.stderr, words)
      assert.not_equal(0, result.status, words)
    end
  end)
end)
