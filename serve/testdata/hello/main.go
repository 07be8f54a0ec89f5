// Command hello is what a binary weighs without package serve.
package main

import "fmt"

func main() { fmt.Println("hello") }
