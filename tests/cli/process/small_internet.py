"""Runs a command beside a name server that gives every name one address, and a web server there.

It is meant for a network namespace of its own, which has only the loopback interface.
"""

import socket
import subprocess
import sys
import threading

ADDRESS = "127.0.0.7"


def serve_names(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        wants_ipv4 = question.endswith(b"\0\1\0\1")
        header = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_ipv4, 0, 0, 0, 0])
        record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + socket.inet_aton(ADDRESS)
        server.sendto(header + question + record * wants_ipv4, client)


def serve_pages(server: socket.socket) -> None:
    while True:
        with server.accept()[0] as client:
            client.recv(65536)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


def main() -> int:
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind(("127.0.0.1", 53))
    pages = socket.create_server((ADDRESS, 8080))
    for serve, server in ((serve_names, names), (serve_pages, pages)):
        threading.Thread(target=serve, args=(server,), daemon=True).start()
    return subprocess.call(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
