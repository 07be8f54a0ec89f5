// Package imagefolder reads PNG and JPEG files, and folders of them with a subfolder for each class.
//
// For training, [Prepare] decodes a folder once into a file in the cache, which becomes the job's input.
// For prediction, a [Reader] decodes as it goes. Package serve must not link this package.
package imagefolder
