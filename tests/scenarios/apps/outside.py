"""What an application talks to outside its cluster: a feed, a mail relay and a mailbox."""

import email
import email.policy
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer

ENTRY = "Pods from unchanged modules"
PASSWORD = "correct-horse-battery"


class Server(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False

    def __init__(self, address: str, handler: type[BaseRequestHandler]) -> None:
        super().__init__((address, 0), handler)
        self.port = self.server_address[1]
        self.mails: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Feed(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/rss+xml")
        self.end_headers()
        item = f"<item><title>{ENTRY}</title><link>http://example.org/1</link></item>"
        self.wfile.write(
            f'<rss version="2.0"><channel><title>News</title>{item}</channel></rss>'.encode()
        )

    def log_message(self, *_: object) -> None:
        pass


class Lines(StreamRequestHandler):
    def say(self, line: str) -> None:
        self.wfile.write(f"{line}\r\n".encode())


class Smtp(Lines):
    """Takes any mail, and keeps its plain text."""

    def handle(self) -> None:
        self.say("220 ready")
        for line in self.rfile:
            if line.upper().startswith(b"QUIT"):
                return self.say("221 bye")
            if line.upper().startswith(b"DATA"):
                self.say("354 go on")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(text, policy=email.policy.default)
                self.server.mails.append(mail.get_body(["plain"]).get_content())
            self.say("250 ok")


class Imap(Lines):
    """An empty inbox for whoever knows the password."""

    def handle(self) -> None:
        self.say("* OK [CAPABILITY IMAP4rev1] ready")
        answers = {
            "CAPABILITY": "* CAPABILITY IMAP4rev1",
            "LIST": '* LIST () "/" INBOX',
            "LSUB": '* LSUB () "/" INBOX',
            "SELECT": "* 0 EXISTS",
            "STATUS": "* STATUS INBOX (MESSAGES 0 UNSEEN 0)",
            "LOGOUT": "* BYE",
        }
        for line in map(bytes.decode, self.rfile):
            tag, command, *_ = line.split()
            if command in answers:
                self.say(answers[command])
            is_refused = command == "LOGIN" and PASSWORD not in line
            self.say(f"{tag} {'NO' if is_refused else 'OK'} done")
