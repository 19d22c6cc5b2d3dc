// Usage: goroutines SHAPE. Puts goroutines into one kind of trouble, or into none.
package main

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"
)

func start(count int, work func()) {
	for i := 0; i < count; i++ {
		go func() {
			for {
				work()
			}
		}()
	}
}

var ledgerLock, auditLock sync.Mutex

func syncReplica() { time.Sleep(20 * time.Millisecond) }

func postEntry() {
	ledgerLock.Lock()
	syncReplica()
	ledgerLock.Unlock()
}

func debit() {
	ledgerLock.Lock()
	time.Sleep(50 * time.Millisecond)
	auditLock.Lock()
}

func audit() {
	auditLock.Lock()
	time.Sleep(50 * time.Millisecond)
	ledgerLock.Lock()
}

var prices = make(chan int, 4)

func quote()   { prices <- 1 }
func archive() { <-prices; time.Sleep(10 * time.Millisecond) }

type database struct{}
type connection struct{}

func (database) Open(string) (driver.Conn, error)      { return connection{}, nil }
func (connection) Prepare(string) (driver.Stmt, error) { return nil, errors.New("no statements") }
func (connection) Close() error                        { return nil }
func (connection) Begin() (driver.Tx, error)           { return connection{}, nil }
func (connection) Commit() error                       { return nil }
func (connection) Rollback() error                     { return nil }

func leakTransactions() {
	sql.Register("memory", database{})
	db, _ := sql.Open("memory", "")
	db.SetMaxOpenConns(2)
	start(8, func() { placeOrder(db) })
}

func placeOrder(db *sql.DB) { db.Begin() }

func serve(handler http.HandlerFunc) string {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go http.Serve(listener, handler)
	return "http://" + listener.Addr().String()
}

func lookUpRate(url string) {
	if reply, err := http.Get(url); err == nil {
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

// Runs another shape in a process that ends with this one, and returns its first line.
func peer(args ...string) string {
	command := exec.Command(os.Args[0], args...)
	command.StdinPipe()
	output, _ := command.StdoutPipe()
	command.Start()
	peers = append(peers, command)
	line := make([]byte, 100)
	size, _ := output.Read(line)
	return strings.TrimSpace(string(line[:size]))
}

var peers []*exec.Cmd

func runAsPeer(line string) {
	fmt.Println(line)
	io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

var renderers = make(chan int)

func renderInvoice() { <-renderers }

func importLedger() {
	var pending sync.WaitGroup
	pending.Add(1)
	pending.Wait()
}

type node struct{ next, other *node }

var kept, garbage *node

func makeGarbage() {
	for i := 0; i < 1000; i++ {
		garbage = &node{other: kept}
	}
}

func crowdHeap() {
	for i := 0; i < 2000000; i++ {
		kept = &node{next: kept}
	}
	debug.SetGCPercent(1)
	start(2, makeGarbage)
}

var sum uint64

//go:noinline
func factorise() {
	for i := uint64(1); i < 1000000; i++ {
		sum += 1000003 % i
	}
}

// What servers have plenty of: workers, tickers, a generator, retry loops and open connections.
func rest() {
	jobs, ids, tokens := make(chan int), make(chan int), sync.NewCond(&sync.Mutex{})
	start(200, func() { <-jobs })
	start(1, func() { ids <- 1 })
	for i := 0; i < 6; i++ {
		own := make(chan int)
		start(1, func() { own <- 1 })
	}
	start(1, func() { <-ids; time.Sleep(20 * time.Millisecond) })
	start(3, func() { tokens.L.Lock(); tokens.Wait() })
	start(5, func() { retryFailed(jobs) })
	start(20, func() { time.Sleep(300 * time.Millisecond) })
	lookUpRate(peer("backend", "0s"))
	peer("client", serve(func(http.ResponseWriter, *http.Request) {}), "once")
}

func retryFailed(failed chan int) { <-failed }

func runClient(url string, once bool) {
	if once {
		lookUpRate(url)
	} else {
		start(6, func() { lookUpRate(url) })
	}
	runAsPeer("started")
}

func main() {
	switch os.Args[1] {
	case "backend":
		delay, _ := time.ParseDuration(os.Args[2])
		runAsPeer(serve(func(http.ResponseWriter, *http.Request) { time.Sleep(delay) }))
	case "client":
		runClient(os.Args[2], len(os.Args) > 3)
	case "rest":
		rest()
	case "mutex":
		start(12, postEntry)
	case "deadlock":
		start(1, debit)
		start(1, audit)
	case "deadlock-among-others":
		start(1, debit)
		start(1, audit)
		url := peer("backend", "1h")
		start(1, func() { lookUpRate(url) })
	case "full-channel":
		start(6, quote)
		start(1, archive)
	case "empty-pool":
		leakTransactions()
	case "slow-backend":
		url := peer("backend", "1s")
		start(10, func() { lookUpRate(url) })
	case "quick-proxy", "slow-proxy":
		url := peer("backend", map[string]string{"quick-proxy": "50ms", "slow-proxy": "1s"}[os.Args[1]])
		peer("client", serve(func(http.ResponseWriter, *http.Request) { lookUpRate(url) }))
	case "stuck-handlers":
		rest()
		peer("client", serve(func(http.ResponseWriter, *http.Request) { renderInvoice() }))
	case "forgotten-done":
		go func() { importLedger() }()
	case "exec":
		start(12, debit)
		go func() {
			os.Stdin.Read(make([]byte, 1))
			syscall.Exec("/bin/sleep", []string{"sleep", "100"}, nil)
		}()
	case "gc":
		crowdHeap()
	case "one-processor":
		runtime.GOMAXPROCS(1)
		start(20, factorise)
	}
	time.Sleep(1200 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
