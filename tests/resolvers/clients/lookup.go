// Prints the addresses that Go's own resolver finds for a name, one a line.
package main

import (
	"context"
	"fmt"
	"net"
	"os"
)

func main() {
	resolver := net.Resolver{PreferGo: true}
	addresses, _ := resolver.LookupIPAddr(context.Background(), os.Args[1])
	for _, address := range addresses {
		fmt.Println(address.IP)
	}
}
