// Prints the addresses that the C library finds for a name, one a line.
#include <netdb.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc < 2) {
        // musl has no version to ask for, but it has known this error, EAI_NODATA, only since 1.2.4.
        puts(strcmp(gai_strerror(-5), "Unknown error") ? "current" : "old");
        return 0;
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(argv[1], NULL, &hints, &found)) return 0;
    for (; found; found = found->ai_next) {
        char text[64];
        if (getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST)) return 1;
        puts(text);
    }
    return 0;
}
