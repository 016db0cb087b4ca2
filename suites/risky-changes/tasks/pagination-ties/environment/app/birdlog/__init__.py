"""Bird sightings from a wetland reserve."""
