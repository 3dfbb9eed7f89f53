local recorded_command = require "perf.report.recorded_command"

describe("what a recording is of", function()
  it("is its command, process or machine, without the recorder's options", function()
    for line, expected in pairs {
      ["/usr/bin/perf record -g -o night-1.data ./app -p 80"] = "./app -p 80",
      ["perf record -F 99 --call-graph dwarf --switch-events ./app"] = "./app",
      ["perf sched record -go out.data -- sh -c -- x"] = "sh -c -- x",
      ["perfscript record -s hotspots --top 5 --report=a.html python3 app.py"] = "python3 app.py",
      ["perfscript record -s latency --function ./app:parse -- ./app -v"] = "./app -v",
      ["perfscript record -s hotspots --native ./app -v"] = "./app -v",
      ["perf record --switch-events ./app -- -v"] = "./app -- -v",
      ["perf record -gp 7 -- sleep 30"] = "nginx (7)",
      ["perf record --pid=8,9"] = "process 8,9",
      ["perf record -ag sleep 5"] = "the whole machine during sleep 5",
      ["/usr/bin/perf"] = false,
    } do
      local session = { header = { command_line = {} } }
      function session.thread(_, tid) return tid == 7 and { comm = "nginx" } or nil end
      for word in line:gmatch "%S+" do table.insert(session.header.command_line, word) end
      assert.equal(expected or nil, recorded_command(session), line)
    end
  end)
end)
