// Usage: service GOROUTINES [compute|deadlock]. Service.java in Go.
package main

import (
	"fmt"
	"math/rand"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var ledger, left, right sync.Mutex
var work, sum atomic.Int64

func calculate(rounds int64) {
	value := sum.Load()
	for i := int64(0); i < rounds; i++ {
		value = value*31 + i ^ value>>7
	}
	sum.Store(value)
}

func handle(depth int) {
	if depth > 0 {
		handle(depth - 1)
		return
	}
	ledger.Lock()
	calculate(2000)
	ledger.Unlock()
	time.Sleep(20 * time.Millisecond)
}

func serve() {
	for {
		handle(20 + rand.Intn(20))
	}
}

func compute() {
	for ; ; work.Add(1) {
		calculate(10000)
	}
}

func cross(first, second *sync.Mutex) {
	first.Lock()
	time.Sleep(100 * time.Millisecond)
	second.Lock()
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	jobs := make(chan int)
	for i := 0; i < count; i++ {
		if i < 50 {
			go serve()
		} else {
			go func() { <-jobs }()
		}
	}
	switch os.Args[len(os.Args)-1] {
	case "compute":
		go compute()
	case "deadlock":
		go cross(&left, &right)
		go cross(&right, &left)
	}
	time.Sleep(time.Second)
	fmt.Println("ready")
	began := time.Now()
	for input := []byte{0}; ; {
		if size, _ := os.Stdin.Read(input); size == 0 {
			return
		}
		fmt.Println(work.Load(), time.Since(began).Seconds())
	}
}
