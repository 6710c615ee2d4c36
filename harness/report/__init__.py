"""Results as a terminal summary, HTML, Markdown and JUnit. Internal."""
