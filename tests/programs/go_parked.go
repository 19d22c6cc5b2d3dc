// Parks goroutines in each kind of wait. Once they have settled it writes runtime.Stack's dump to
// stacks.txt and some facts to facts.json, and prints "ready".
package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

type Store struct {
	padding [3]int
	mutex   sync.Mutex
	count   int
}

type adder interface{ Add() }

// The compiler generates a wrapper for the promoted method.
type outerStore struct {
	name string
	*Store
}

var (
	globalMutex sync.Mutex
	table       sync.RWMutex
	group       sync.WaitGroup
	cond        = sync.NewCond(&sync.Mutex{})
	jobs        = make(chan int)
	kept        []interface{}
)

//go:noinline
func (store *Store) Add() {
	store.mutex.Lock()
	store.count++
	store.mutex.Unlock()
}

//go:noinline
func addTo(target adder) { target.Add() }

func lockGlobal()  { globalMutex.Lock() }
func readTable()   { table.RLock() }
func writeTable()  { table.Lock() }
func awaitGroup()  { group.Wait() }
func takeJob()     { <-jobs }
func inlinedTake() { takeJob() }
func worker()      { inlinedTake() }
func sleeper()     { time.Sleep(time.Hour) }
func forever()     { select {} }

func awaitCond() {
	cond.L.Lock()
	cond.Wait()
}

//go:noinline
func produce[T any](queue chan T, value T) { queue <- value }

func ownChannel() { <-make(chan int) }

func choose(first, second chan int) {
	select {
	case <-first:
	case second <- 1:
	}
}

//go:noinline
func recurse(depth int) int {
	var padding [64]int
	if depth == 0 {
		return <-jobs
	}
	padding[depth%64] = depth
	return recurse(depth-1) + padding[(depth+1)%64]
}

func afterFault(store *Store) {
	defer sleeper()
	store.count++
}

func awaitReply(connection net.Conn)   { connection.Read(make([]byte, 1)) }
func awaitRequest(connection net.Conn) { connection.Read(make([]byte, 1)) }

func serve(listener net.Listener, accepted chan bool) {
	for {
		connection, err := listener.Accept()
		check(err)
		go awaitRequest(connection)
		accepted <- true
	}
}

func readPipe() {
	var ends [2]int
	check(syscall.Pipe(ends[:]))
	syscall.Read(ends[0], make([]byte, 1))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func start(count int, function func()) {
	for i := 0; i < count; i++ {
		go function()
	}
}

// bind could choose a port that is listened on at another address, and the client would then look
// like an accepted connection.
func choosePortOnConnect(_, _ string, connection syscall.RawConn) error {
	const bindAddressNoPort = 24
	return connection.Control(func(fd uintptr) {
		check(syscall.SetsockoptInt(int(fd), syscall.IPPROTO_IP, bindAddressNoPort, 1))
	})
}

func startConnections() int {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	accepted := make(chan bool)
	go serve(listener, accepted)
	for i := 0; i < 6; i++ {
		client := &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(1+i))}
		dialer := net.Dialer{LocalAddr: client, Control: choosePortOnConnect}
		connection, err := dialer.Dial("tcp4", listener.Addr().String())
		check(err)
		go awaitReply(connection)
		<-accepted
	}
	return listener.Addr().(*net.TCPAddr).Port
}

// Returns the dump once only this goroutine can run, and the pipe's reader is in its system call.
func settledStacks() []byte {
	active := regexp.MustCompile(`(?m)^goroutine \d+ .*\[(running|runnable|preempted)`)
	inRead := regexp.MustCompile(`\[syscall.*\n(.+\n)*main.readPipe`)
	buffer := make([]byte, 1<<20)
	for {
		time.Sleep(10 * time.Millisecond)
		dump := buffer[:runtime.Stack(buffer, true)]
		if len(active.FindAll(dump, -1)) == 1 && inRead.Match(dump) {
			return dump
		}
	}
}

func main() {
	debug.SetGCPercent(-1)
	store := &Store{}
	store.mutex.Lock()
	globalMutex.Lock()
	table.RLock()
	group.Add(1)
	results := make(chan string)
	kept = append(kept, store)

	start(7, func() { addTo(&outerStore{Store: store}) })
	start(2, store.Add)
	start(5, lockGlobal)
	start(3, writeTable)
	for table.TryRLock() {
		table.RUnlock()
		runtime.Gosched()
	}
	start(4, readTable)
	start(2, awaitGroup)
	start(3, awaitCond)
	start(8, worker)
	start(2, func() { produce(results, "result") })
	start(20, ownChannel)
	start(2, sleeper)
	start(1, forever)
	start(1, readPipe)
	go choose(make(chan int), make(chan int))
	go recurse(40)
	go recurse(400)
	go afterFault(nil)
	port := startConnections()

	settledStacks()
	runtime.GC()
	check(os.WriteFile("stacks.txt", settledStacks(), 0o644))
	var statistics runtime.MemStats
	runtime.ReadMemStats(&statistics)
	facts, err := json.Marshal(map[string]interface{}{
		"port":        port,
		"gc_pause":    statistics.PauseTotalNs,
		"store":       uintptr(unsafe.Pointer(&store.mutex)),
		"globalMutex": uintptr(unsafe.Pointer(&globalMutex)),
		"table":       uintptr(unsafe.Pointer(&table)),
		"group":       uintptr(unsafe.Pointer(&group)),
		"cond":        uintptr(unsafe.Pointer(cond)),
		"jobs":        *(*uintptr)(unsafe.Pointer(&jobs)),
	})
	check(err)
	check(os.WriteFile("facts.json", facts, 0o644))
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
