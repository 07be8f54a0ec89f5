// Command lockstep trains models and reads their runs. See "lockstep help".
package main

import "github.com/lockstep/lockstep"

func main() {
	lockstep.Main()
}
