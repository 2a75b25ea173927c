<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.subspace.Subspace</id>
  <name>Subspace</name>
  <summary>Find where a clip, a screenshot or a face appears</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Drop videos and photos on Subspace. Then point at a clip, a screenshot or a face, and see
      where it appears, ranked and with times. It runs on your own computer, and only ever reads
      your files.
    </p>
  </description>
  <launchable type="desktop-id">app.subspace.Subspace.desktop</launchable>
  <provides>
    <binary>subspace-gui</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="@VERSION@" date="@DATE@"/>
  </releases>
</component>
