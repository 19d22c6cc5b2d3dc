// Goroutines that wait for a mutex, which no thread does.
package main

import (
	"fmt"
	"sync"
	"time"
)

func main() {
	var mutex sync.Mutex
	mutex.Lock()
	for i := 0; i < 6; i++ {
		go mutex.Lock()
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
