import decoding
import pixeltable as pxt

readings = pxt.create_table("readings", {"id": pxt.Int, "payload": pxt.String})
readings.add_computed_column(celsius=decoding.to_celsius(readings.payload))
readings.insert("data/readings.csv", on_error="ignore")
