"""From sightings to each hand's joints, in metres."""
