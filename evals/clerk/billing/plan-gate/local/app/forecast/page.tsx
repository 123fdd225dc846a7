export default function Forecast() {
  return <h1>Frost by Thursday</h1>;
}
