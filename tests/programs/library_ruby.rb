# Blocks one named thread in each wait of Ruby that a stripped interpreter shows.
require "monitor"

def start(name, &block)
  Thread.new(&block).name = name
end

mutex = Mutex.new.lock
monitor = Monitor.new
monitor.enter
# The first thread to sleep polls for signals, instead of waiting on its condition variable.
start("sleep") { sleep }
Thread.pass until Thread.list.last.stop?
start("mutex") { mutex.synchronize {} }
start("monitor") { monitor.synchronize {} }
start("pop") { Queue.new.pop }
Thread.pass until (Thread.list - [Thread.main]).all?(&:stop?)
puts "ready"
$stdout.flush
sleep
