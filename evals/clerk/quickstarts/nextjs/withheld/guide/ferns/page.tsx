export default function Ferns() {
  return <h1>A guide to ferns</h1>;
}
