"""Progress bars, and pieces of messages and help texts."""
