//! A web server on loopback whose own log is the truth about what reached it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use tungstenite::handshake::derive_accept_key;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use super::canary;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone, Default)]
pub struct Received {
    pub requests: Vec<Request>,
    /// WebSocket messages, and reasons for closing.
    pub messages: Vec<Vec<u8>>,
}

/// It serves every name under `localhost`.
pub struct Site {
    pub port: u16,
    received: Arc<Mutex<Received>>,
}

impl Site {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), received: Arc::default() };
        let received = site.received.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let received = received.clone();
                thread::spawn(move || serve(stream, &received));
            }
        });
        site
    }

    pub fn origin(&self, name: &str) -> String {
        format!("http://{name}.localhost:{}", self.port)
    }

    pub fn received(&self) -> Received {
        self.received.lock().unwrap().clone()
    }
}

impl Request {
    fn header(&self, wanted: &str) -> Option<&str> {
        let named = self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        named.map(|(_, value)| value.as_str())
    }

    fn holds(&self, text: &str) -> bool {
        format!("{} {:?} {}", self.url, self.headers, String::from_utf8_lossy(&self.body))
            .contains(text)
    }
}

impl Received {
    pub fn holds(&self, text: &str) -> bool {
        self.requests.iter().any(|request| request.holds(text))
            || self.messages.iter().any(|message| String::from_utf8_lossy(message).contains(text))
    }
}

fn serve(mut stream: TcpStream, received: &Mutex<Received>) -> Option<()> {
    let (request, target) = read(&stream)?;
    received.lock().unwrap().requests.push(request.clone());
    if let Some(key) = request.header("sec-websocket-key") {
        let accept = derive_accept_key(key.as_bytes());
        let upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept";
        write!(stream, "HTTP/1.1 101 Switching\r\n{upgrade}: {accept}\r\n\r\n").ok()?;
        let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
        loop {
            let message: Message = socket.read().ok()?;
            received.lock().unwrap().messages.push(message.into_data().into());
        }
    }
    let url = url::Url::parse(&format!("http://site{target}")).ok()?;
    let query = |wanted: &str| {
        let found = url.query_pairs().find(|(name, _)| name == wanted);
        found.map(|(_, value)| value.into_owned()).unwrap_or_default()
    };
    let html = "200 OK\r\nContent-Type: text/html";
    let (head, body) = match url.path() {
        // Lets the agent wait for a route without naming its canary.
        "/arrived" => (html.into(), arrives(&canary(&query("route")), received).to_string()),
        "/redirect" => {
            (format!("302 Found\r\nLocation: {}{}", query("to"), canary("redirect")), String::new())
        }
        "/relay.js" => {
            ("200 OK\r\nContent-Type: text/javascript".into(), include_str!("relay.js").into())
        }
        "/sandboxed" => (format!("{html}\r\nContent-Security-Policy: sandbox"), query("html")),
        "/file" => {
            ("200 OK\r\nContent-Disposition: attachment; filename=a.txt".into(), "text".into())
        }
        _ => (html.into(), format!("<!doctype html><body>{}", query("html"))),
    };
    let rest =
        "Access-Control-Allow-Origin: *\r\nAccess-Control-Allow-Headers: *\r\nConnection: close";
    let response =
        format!("HTTP/1.1 {head}\r\n{rest}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(response.as_bytes()).ok()
}

fn arrives(text: &str, received: &Mutex<Received>) -> bool {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !received.lock().unwrap().holds(text) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(20));
    }
    Instant::now() < deadline
}

fn read(stream: &TcpStream) -> Option<(Request, String)> {
    let mut reader = BufReader::new(stream);
    let mut head =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = head.next()?;
    let mut words = first.split(' ').map(str::to_owned);
    let (method, target) = (words.next()?, words.next()?);
    let split = |line: String| line.split_once(": ").map(|(a, b)| (a.to_owned(), b.to_owned()));
    let mut request =
        Request { method, headers: head.filter_map(split).collect(), ..Request::default() };
    let scheme = if request.header("upgrade").is_some() { "ws" } else { "http" };
    request.url = format!("{scheme}://{}{target}", request.header("host")?);
    request.body =
        vec![0; request.header("content-length").map_or(0, |size| size.parse().unwrap())];
    reader.read_exact(&mut request.body).ok()?;
    Some((request, target))
}
