"""The build step that turns the kernel corpus into sources, a manifest and C++."""
