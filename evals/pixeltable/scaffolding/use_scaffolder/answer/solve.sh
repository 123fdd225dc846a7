cd notes_api && pxt init
