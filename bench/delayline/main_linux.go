// Command delayline passes Ethernet frames between two TAP devices, each way after a delay. It stands in for netem, which some kernels lack.
//
// "testbeds/netns-up.sh detour" makes the devices. The command prints a line once it holds them, and runs until it is killed.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	log.SetFlags(0)
	delay := flag.Duration("delay", 50*time.Millisecond, "the delay in each direction")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: delayline [-delay DURATION] TAP TAP")
	}
	log.Fatal("delayline: ", run(flag.Arg(0), flag.Arg(1), *delay))
}

func run(nearName, farName string, delay time.Duration) error {
	near, err := openTAP(nearName)
	if err != nil {
		return fmt.Errorf("%s: %w", nearName, err)
	}
	far, err := openTAP(farName)
	if err != nil {
		return fmt.Errorf("%s: %w", farName, err)
	}
	fmt.Println("ready")
	failed := make(chan error, 2)
	go func() { failed <- forward(far, near, delay) }()
	go func() { failed <- forward(near, far, delay) }()
	return <-failed
}

// openTAP attaches to a device that exists. The kernel would otherwise make one, in whatever namespace this is.
func openTAP(name string) (*os.File, error) {
	if _, err := net.InterfaceByName(name); err != nil {
		return nil, err
	}
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		_ = unix.Close(fd) // never used
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

const (
	maxFrame = 1 << 16
	// maxFramesInFlight is more than 1 Gbit/s sends in 100 ms.
	maxFramesInFlight = 1 << 14
)

type frame struct {
	data []byte
	due  time.Time
}

// forward keeps the frames in order, until reading fails.
func forward(to io.Writer, from io.Reader, delay time.Duration) error {
	inFlight := make(chan frame, maxFramesInFlight)
	defer close(inFlight)
	go func() {
		for f := range inFlight {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.data) // A link may lose a frame.
		}
	}()
	buffer := make([]byte, maxFrame)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return err
		}
		inFlight <- frame{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
	}
}
