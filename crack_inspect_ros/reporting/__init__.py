"""What an engineer reads: cracks.csv, cracks.geojson and report.html, from a survey journal."""
