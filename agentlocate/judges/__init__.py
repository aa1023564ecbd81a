"""Views, prompts and the judges that use them."""
