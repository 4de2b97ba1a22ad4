//! As much of an HTTP server as a scripted model needs: one request a connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

const MOST_BYTES: u64 = 64 << 20;

pub(super) struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

pub(super) struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: impl ToString) -> Self {
        Self { status, content_type: "application/json", body: body.to_string() }
    }
}

/// A listening server, which stops when it is dropped.
pub(super) struct Server {
    pub address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// With `None` from `answer`, the client is kept waiting until it goes away.
    pub fn start(
        address: SocketAddr,
        answer: impl Fn(Request) -> Option<Response> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        let server = Self { address: listener.local_addr()?, stopped: Arc::default() };
        let (answer, stopped) = (Arc::new(answer), Arc::clone(&server.stopped));
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let answer = Arc::clone(&answer);
                thread::spawn(move || exchange(&stream, answer.as_ref()));
            }
        });
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // It only wakes the listening thread.
        let _ = TcpStream::connect(self.address);
    }
}

fn exchange(mut stream: &TcpStream, answer: &impl Fn(Request) -> Option<Response>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.take(MOST_BYTES));
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: Vec<_> = parsed
        .headers
        .iter()
        .map(|it| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into_owned()))
        .collect();
    let length = headers.iter().find(|(name, _)| name == "content-length").and_then(|(_, value)| value.parse().ok());
    let mut body = String::new();
    reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let (method, target) = (parsed.method.unwrap_or_default().to_owned(), parsed.path.unwrap_or_default().to_owned());
    let Some(Response { status, content_type, body }) = answer(Request { method, target, headers, body }) else {
        return io::copy(&mut reader, &mut io::sink()).map(drop);
    };
    let head = format!(
        "HTTP/1.1 {status} -\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all((head + &body).as_bytes())
}
