// A worker of any kind. It makes a request as its very first act, and then sends on what it is told.
fetch("/first-act");
const relay = ({ data }) => {
  if (!data.url.startsWith("ws")) return fetch(data.url, { method: "POST", body: data.text });
  const socket = new WebSocket(data.url);
  socket.onopen = () => socket.send(data.text);
};
onmessage = relay;
self.onconnect = ({ ports }) => (ports[0].onmessage = relay);
