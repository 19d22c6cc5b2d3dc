// Usage: go_load many|churn|hot|garbage|places. Each prints "ready" once it is under way.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

var (
	ledger sync.Mutex
	jobs   = make(chan int)
	sink   int
	live   *node
)

func awaitJob()     { <-jobs }
func awaitOwn()     { <-make(chan int) }
func awaitTimer()   { time.Sleep(time.Hour) }
func postToLedger() { ledger.Lock() }

// 100,000 goroutines: 60% and 10% interleaved, then 30% in one block with 5 others in its middle.
func many() {
	ledger.Lock()
	for i := 0; i < 70000; i++ {
		if i%7 == 0 {
			go awaitTimer()
		} else {
			go awaitJob()
		}
	}
	for i := 0; i < 30000; i++ {
		go awaitOwn()
		if i >= 21000 && i < 21005 {
			go postToLedger()
		}
	}
}

// The frames of left and right are of one size, so that a torn copy of a stack could mix them.
//
//go:noinline
func left(depth int, queue chan int) int {
	var padding [32]int
	if depth == 0 {
		return leftLeaf(queue)
	}
	padding[depth%32] = depth
	return left(depth-1, queue) + padding[sink%32]
}

//go:noinline
func right(depth int, queue chan int) int {
	var padding [32]int
	if depth == 0 {
		return rightLeaf(queue)
	}
	padding[depth%32] = depth
	return right(depth-1, queue) + padding[sink%32]
}

//go:noinline
func leftLeaf(queue chan int) int { return <-queue }

//go:noinline
func rightLeaf(queue chan int) int { return <-queue }

// Goroutines start and end all the time, and their stacks grow and shrink.
func alternate(queue chan int) {
	for round := 0; round < 40; round++ {
		left(round, queue)
		right(round, queue)
	}
	go alternate(queue)
}

func churn() {
	queue := make(chan int)
	for i := 0; i < 100; i++ {
		go alternate(queue)
	}
	go func() {
		for i := 1; ; i++ {
			queue <- i
			if i%20000 == 0 {
				go runtime.GC()
			}
		}
	}()
}

func scramble(value int) int { return value*value%1000003 + value/7 }

//go:noinline
func checksum(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum = scramble(sum + i)
	}
	return sum
}

func hot() {
	for {
		sink += checksum(1 << 20)
	}
}

type node struct{ next, other *node }

func garbage() {
	for i := 0; i < 1<<20; i++ {
		live = &node{next: live}
	}
	for {
		live.other = &node{}
		runtime.GC()
	}
}

// Parks at a stack that spells out the bits of `path`.
//
//go:noinline
func branch(path, bits int) int {
	if bits == 0 {
		return <-jobs
	}
	if path%2 == 0 {
		return branch(path/2, bits-1) + 1
	}
	return branch(path/2, bits-1) * 2
}

// 1,024 goroutines with a stack each, and 9 on one mutex.
func places() {
	ledger.Lock()
	for path := 0; path < 1024; path++ {
		go branch(path, 10)
	}
	for i := 0; i < 9; i++ {
		go postToLedger()
	}
}

func main() {
	switch os.Args[1] {
	case "many":
		many()
	case "churn":
		churn()
	case "hot":
		go hot()
	case "garbage":
		go garbage()
	case "places":
		places()
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
