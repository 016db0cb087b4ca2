"""From a transcript and its scenario to a verdict, by plain code."""
