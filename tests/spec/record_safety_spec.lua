-- What the recorder must not spoil: another run's report, another user's files, the terminal, the command's work.
local recording = require "recording"
local support = require "support"

local must, sh = recording.must, recording.sh

local function need_root()
  if support.must("id -u").stdout ~= "0\n" then pending "needs root" end
end

describe("record", function()
  it("reports on its own recording when another run has taken the name", function()
    support.need(pending, "cc", "recording")
    local run = must [[perfscript record -s count-by-comm -e cpu-clock:u -- sh -c '
      workload spin 20; perfscript record -q -e dummy:u true']]
    assert.matches("first", run.stdout)
  end)

  it("does not put the report in the recording's place, under whatever name", function()
    support.need(pending, "cc", "recording")
    local run = sh "perfscript record -s count-by-comm -e cpu-clock:u --report ./perf.data true"
    assert.equal(2, run.status)
    assert.equal("PERFILE2", support.read(run.data):sub(1, 8))
  end)

  it("does not write through a link that another user planted", function()
    support.need(pending, "cc", "recording")
    need_root()
    local run = sh [[echo precious >kept; mkdir theirs; ln -s ../kept theirs/perf.data; chown -h 65534 theirs theirs/*
      (cd theirs; perfscript record -e cpu-clock:u true); cat kept]]
    assert.equal("precious\n", run.stdout)
  end)

  it("gives the recording and the report to the caller of sudo", function()
    support.need(pending, "cc", "recording")
    need_root()
    assert.equal("65534:65534\n65534:65534\n", must [[chown 65534 .
      SUDO_UID=65534 SUDO_GID=65534 perfscript record -s hotspots --report r.json true
      stat -c %u:%g perf.data r.json]].stdout)
  end)

  it("lets the command finish when the disk is full, and says both", function()
    support.need(pending, "cc", "tracepoints")
    local run = sh [[ulimit -f 1000
      perfscript record -e syscalls:sys_enter_getppid -- sh -c 'workload calls 50000 >&2; sleep 2; echo finished']]
    assert.same({ 1, "finished\n" }, { run.status, run.stdout })
    assert.matches("File too large.*runs on.*incomplete; the command exited with status 0", run.stderr)
  end)

  for ending, modes in pairs { ["kill $$"] = " echo ", ["exit"] = " -echo " } do
    it(("leaves the terminal with%safter a command that ends by %s"):format(modes, ending), function()
      support.need(pending, "cc", "script", "recording")
      local run = must(([[echo 'stty -echo; %s' >command
        SHELL=/bin/sh script -qc 'perfscript record -q -e cpu-clock:u sh command; stty -a' /dev/null]]):format(ending))
      assert.matches(modes, run.stdout, 1, true)
    end)
  end
end)
