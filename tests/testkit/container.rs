//! The container path, against a stand-in for the engine's API. It runs the container's real first process,
//! but no ScyllaDB image.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::process::{Child, Command};

use crate::user::{self, User};
use crate::{Result, subfolders};

struct Engine {
    /// A real node, which answers in place of ScyllaDB.
    node: SocketAddr,
    created: Vec<Value>,
    first_process: Option<Child>,
}

impl Engine {
    async fn serve(&mut self, listener: &UnixListener) -> Result {
        loop {
            let mut stream = BufReader::new(listener.accept().await?.0);
            let (path, body) = read_request(&mut stream).await?;
            if path.starts_with("/containers/c1/attach?") {
                self.attach(stream).await?;
                continue;
            }
            let reply = self.answer(&path, &body).await?;
            let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", reply.len());
            stream.write_all(&[head.into_bytes(), reply].concat()).await?;
        }
    }

    async fn answer(&mut self, path: &str, body: &[u8]) -> Result<Vec<u8>> {
        let reply = match path.split('?').next().and_then(|path| path.rsplit('/').next()) {
            Some("version") => json!({ "ApiVersion": "1.44", "Os": "linux" }),
            Some("create") => {
                self.created.push(serde_json::from_slice(body)?);
                json!({ "Id": "c1", "Warnings": [] })
            }
            Some("start") => self.start().await.map(|()| Value::Null)?,
            Some("json") => json!({ "Id": "c1", "State": { "Running": true }, "NetworkSettings": { "Ports": {} } }),
            Some("bridge") => json!({ "Name": "bridge", "Driver": "bridge" }),
            _ => return Err(format!("unexpected request for {path}").into()),
        };
        Ok(reply.to_string().into_bytes())
    }

    async fn start(&mut self) -> Result {
        let container = &self.created[0];
        let command: Vec<String> = serde_json::from_value(container["Cmd"].clone())?;
        let (wrapper, scylla) =
            command.split_at(command.iter().position(|word| word == "/docker-entrypoint.py").unwrap());
        let port = scylla.windows(2).find(|pair| pair[0] == "--native-transport-port").unwrap()[1].parse()?;
        tokio::spawn(forward(TcpListener::bind(("127.0.0.1", port)).await?, self.node));

        let mut command = Command::new(container["Entrypoint"][0].as_str().unwrap());
        command.args(wrapper).arg("true");
        self.first_process = Some(command.stdin(Stdio::piped()).kill_on_drop(true).spawn()?);
        Ok(())
    }

    async fn attach(&mut self, mut client: BufReader<UnixStream>) -> Result {
        client.write_all(b"HTTP/1.1 101 UPGRADED\r\nUpgrade: tcp\r\n\r\n\x01\0\0\0\0\0\0\x08serving\n").await?;
        let mut input = self.first_process.as_mut().unwrap().stdin.take().unwrap();
        tokio::spawn(async move {
            let _ = tokio::io::copy(&mut client, &mut input).await;
            // An engine leaves the input open when a client goes.
            std::future::pending::<()>().await;
        });
        Ok(())
    }
}

async fn read_request(stream: &mut BufReader<UnixStream>) -> Result<(String, Vec<u8>)> {
    let mut head = String::new();
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).map_or(Ok(0), str::parse)?;
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok((head.split(' ').nth(1).ok_or("no request line")?.to_owned(), body))
}

async fn forward(listener: TcpListener, node: SocketAddr) {
    while let Ok((mut client, _)) = listener.accept().await {
        tokio::spawn(
            async move { tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(node).await?).await },
        );
    }
}

#[tokio::test]
async fn an_engine_that_answers_gets_one_container_that_ends_by_itself() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let cache = tempfile::tempdir()?;
    let listener = UnixListener::bind(cache.path().join("engine.sock"))?;
    let mut engine = Engine { node: server.nodes()[0], created: Vec::new(), first_process: None };

    let users = async {
        let start =
            async || User::start(user::on_a_bare_machine(cache.path()).env("CHARYBDIS_SCYLLA_TAG", "6.2")).await;
        let (mut first, second) = tokio::try_join!(start(), start())?;
        assert_eq!(first.node, second.node);
        first.child.kill().await?;
        // Longer than the container lives without word from the keeper.
        tokio::time::sleep(Duration::from_secs(22)).await;
        let third = start().await?;
        let run = &subfolders(&cache.path().join("servers-v2/container-6.2/shared"))[0];
        assert_eq!(std::fs::read_to_string(run.join("node0/server.log"))?, "serving\n");
        second.finish().await?;
        third.finish().await
    };
    tokio::select! {
        output = users => output?,
        failure = engine.serve(&listener) => return failure,
    };

    let [container] = engine.created.as_slice() else { panic!("{} containers were made", engine.created.len()) };
    assert_eq!(container["Image"], "scylladb/scylla:6.2");
    assert_eq!(container["OpenStdin"], true);
    let host = &container["HostConfig"];
    assert_eq!((&host["AutoRemove"], &host["PublishAllPorts"]), (&json!(true), &json!(false)));
    let bindings = host["PortBindings"].as_object().unwrap();
    assert_eq!(bindings.len(), 2);
    assert!(bindings.values().all(|binding| binding[0]["HostIp"] == "127.0.0.1"), "{bindings:?}");

    let mut first_process = engine.first_process.unwrap();
    assert_eq!(first_process.try_wait()?, None);
    assert!(tokio::time::timeout(Duration::from_mins(1), first_process.wait()).await??.success());
    Ok(())
}
