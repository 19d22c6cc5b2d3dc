// Usage: crossed WORKERS. Two goroutines take two mutexes in opposite orders, and the workers wait
// for jobs.
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

var account, ledger sync.Mutex
var started sync.WaitGroup

func transfer(first, second *sync.Mutex) {
	first.Lock()
	started.Done()
	started.Wait()
	second.Lock()
}

func worker(jobs chan int) {
	started.Done()
	for range jobs {
	}
}

func main() {
	workers, _ := strconv.Atoi(os.Args[1])
	started.Add(workers + 2)
	jobs := make(chan int)
	for i := 0; i < workers; i++ {
		go worker(jobs)
	}
	go transfer(&account, &ledger)
	go transfer(&ledger, &account)
	started.Wait()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
